"""`fuzz targets` and `fuzz support`."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from fuzz.cli import options as o
from fuzz.findings.store import Cell, Store
from fuzz.reports.terminal import say
from fuzz.steering.knowledge import lacks
from fuzz.targets import BUILT_IN
from fuzz.targets.spec import install_command
from fuzz.targets.target import Option, Target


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


def support(out: o.Out = o.DEFAULT_OUT, as_json: o.Json = False) -> None:
    """Show the ops and dtypes that a campaign has learnt each target version lacks."""
    groups: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in Store(out).cells():
        groups[cell.variant, cell.version].append(cell)
    tables = []
    for (variant, version), cells in groups.items():
        lacking: dict[str, list[str]] = defaultdict(list)
        for op, dtype in sorted(lacks(cells)):
            lacking[op or "every op"].append(dtype)
        table = {op: ["every dtype"] if "" in dtypes else dtypes for op, dtypes in lacking.items()}
        ran = len({cell.op for cell in cells if cell.passed})
        tables.append({"target": variant, "version": version, "ran": ran, "lacks": table})
        if not as_json:
            say(
                f"{variant} {version}: ran {ran} ops, and lacks {len(table) or 'none'}",
                style="bold",
            )
            for op, dtypes in table.items():
                say(f"    {op:<36} {', '.join(dtypes)}")
    if as_json:
        o.print_json({"support": tables})
