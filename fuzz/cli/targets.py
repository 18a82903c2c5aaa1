"""`fuzz targets` and `fuzz support`."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from fuzz.cli import options as o
from fuzz.findings.store import Cell, Store
from fuzz.reports.coverage import coverage
from fuzz.reports.terminal import say
from fuzz.targets import BUILT_IN
from fuzz.targets.target import Option, Target, install_command

_MARKS = {
    "passed": ("ok", "passed"),
    "failed": ("BUG", "failed"),
    "lacking": ("-", "unsupported"),
    "partly": ("some", "some calls were refused"),
}


def targets(as_json: o.Json = False) -> None:
    """Show the targets, their versions and options, and how to install missing ones."""
    rows = [_describe(target) for target in BUILT_IN.values()]
    if as_json:
        o.print_json({"targets": rows})
        return
    for row in rows:
        versions = ", ".join(f"{name} {version}" for name, version in row["versions"].items())
        say(f"{row['name']}  {row['help']}", style="bold")
        say(f"    {versions}" if row["installed"] else f"    not installed: {row['install']}")
        say(f"    stages: {', '.join(row['stages'])}; reads: {', '.join(row['reads'])}")
        for key, option in BUILT_IN[row["name"]].options.items():
            say(f"    {key}={_values(option)}  {option.help}")
    say("dynamo:NAME  any torch.compile backend, such as dynamo:aot_eager", style="bold")
    say("path/to/file.py:name  or package.module:name: your own function", style="bold")
    say("onnx:path/to/file.py:name  your own function, which takes an ONNX model", style="bold")
    say("command:npucc {model} {inputs} {outputs}  your own program, likewise", style="bold")
    say(
        "\nThe first value is the default. A campaign varies options unless you set them: "
        "tvm,frontend=onnx"
    )


def _values(option: Option) -> str:
    return "|".join((*option.values, *(["+".join(option.parts)] if option.parts else []))) or "..."


def _describe(target: Target) -> dict[str, Any]:
    versions = target.versions()
    return {
        "name": target.name,
        "help": target.help,
        "installed": all(versions.values()),
        "versions": versions,
        "install": install_command(target.extra),
        "stages": target.stages,
        "reads": list(target.reads),
        "options": {key: [*option.values, *option.parts] for key, option in target.options.items()},
    }


def _print_grid(states: dict[str, dict[str, str]], dtypes: list[str]) -> None:
    names = [re.sub(r"loat|omplex|(?<=i)nt", "", each.replace("uint", "u"))[:4] for each in dtypes]
    say("\n" + ", ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.values()), style="dim")
    say(f"{'':<40}" + "".join(f"{each:>5}" for each in names), style="bold")
    for op, row in states.items():
        marks = (_MARKS[row[each]][0] if each in row else "" for each in dtypes)
        say((f"{op[:39]:<40}" + "".join(f"{each:>5}" for each in marks)).rstrip())


def support(out: o.Out = o.DEFAULT_OUT, as_json: o.Json = False) -> None:
    """Show what each target version has made of each op in each dtype, and what it lacks."""
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in Store(out).cells():
        groups[cell.variant, cell.version].append(cell)
    tables = []
    for (variant, version), cells in groups.items():
        ran, grid = len({cell.op for cell in cells if cell.passed}), coverage(cells)
        ((_, _, table),) = grid.targets
        states = {
            op: {dtype: s.state for dtype, s in zip(grid.dtypes, row, strict=True) if s.state}
            for op, row in grid.rows.items()
        }
        tables.append(
            {"target": variant, "version": version, "ran": ran, "lacks": table, "ops": states}
        )
        if not as_json:
            say(
                f"{variant} {version}: ran {ran} ops, and lacks {len(table) or 'none'}",
                style="bold",
            )
            for op, dtypes in table.items():
                say(f"    {op:<36} {', '.join(dtypes)}")
            _print_grid(states, grid.dtypes)
    if as_json:
        o.print_json({"support": tables})
