"""The options that several commands share, and how their text is read."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import psutil
from typer import Option
from typer.core import TyperCommand

from corpus.errors import InputError
from corpus.onnx.recognise import model_file
from fuzz import targets
from fuzz.findings.details import Blame
from fuzz.findings.finding import Finding
from fuzz.findings.priority import priority
from fuzz.findings.store import Store
from fuzz.generator.settings import FEATURES, OPTIONAL_FEATURES, Settings
from fuzz.reports.terminal import project_name
from fuzz.tasks.requests import File
from fuzz.workers.sandbox import Limits

DEFAULT_OUT = Path("fuzz-out")
_TARGET_HELP = (
    f"{', '.join(targets.BUILT_IN)}, dynamo:NAME, file.py:name, onnx:file.py:name or "
    "command:COMMAND, then ,option=value."
)

Out = Annotated[Path, Option(metavar="DIR", help="The campaign's folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
OneTarget = Annotated[
    str | None,
    Option(
        "--target",
        "-t",
        metavar="T",
        help=f"{_TARGET_HELP} Default: the one that the input names, or llvm.",
    ),
]
Targets = Annotated[
    list[str] | None,
    Option(
        "--target", "-t", metavar="T", help=f"{_TARGET_HELP} Repeat it for several. Default: llvm."
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        "-j",
        min=1,
        max=4096,
        metavar="N",
        help="How many checks run at once. Default: one a core.",
    ),
]
Seed = Annotated[int | None, Option(metavar="S", help="The same seed gives the same programs.")]
Python = Annotated[
    str | None,
    Option(
        metavar="COMMAND", help="Run the target under this interpreter, such as 'ssh host python'."
    ),
]
Timeout = Annotated[
    str | None, Option(metavar="D", help="The limit for each stage of one check, such as 30s.")
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="The memory limit for one check, such as 4G.")
]
Unconfined = Annotated[
    bool,
    Option("--unconfined", help="Let the files that get run change and delete whatever you can."),
]
Inputs = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="An ONNX model's inputs, by name, as .npz or .safetensors, or one .npy. Default: "
        "made-up ones.",
    ),
]
Names = list[str] | None
Dims = Annotated[
    Names, Option("--dim", metavar="NAME=N", help="The size of an ONNX model's symbolic dim.")
]
Ops = Annotated[Names, Option(metavar="A,B", help="Generate only these operators.")]
ExcludeOps = Annotated[Names, Option(metavar="A,B", help="Never generate these operators.")]
Dtypes = Annotated[Names, Option(metavar="A,B", help="Generate only these dtypes.")]
Features = Annotated[
    Names, Option(metavar="A,B", help=f"Use only these of: {', '.join(FEATURES)}.")
]
ExcludeFeatures = Annotated[Names, Option(metavar="A,B", help="Never use these features.")]
WithFeatures = Annotated[
    Names,
    Option(
        "--with",
        metavar="A,B",
        help=f"Add what the target does not have on by default: {', '.join(OPTIONAL_FEATURES)}.",
    ),
]
Language = Annotated[
    str | None,
    Option(
        metavar="torch|onnx|python", help="What to generate. Default: whatever the target reads."
    ),
]
MinOps = Annotated[int | None, Option(min=1, metavar="N", help="The fewest ops in a program.")]
MaxOps = Annotated[int | None, Option(min=1, metavar="N", help="The most ops in a program.")]
MaxElements = Annotated[
    int | None, Option(min=1, metavar="N", help="The most elements in a tensor.")
]

_SECONDS = {
    unit: seconds
    for units, seconds in {
        "ms msec msecs millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 7 * 86400,
    }.items()
    for unit in units.split()
}
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_SHIPPED_BYTES = 2 << 30
_ARGUMENTS = "opsift.arguments"


def duration(text: str | None) -> float | None:
    if text is None:
        return None
    spelled, part = text.strip().lower(), rf"{_NUMBER} *({'|'.join(_SECONDS)})(?![a-z]) *"
    spelled += "s" if re.fullmatch(_NUMBER, spelled) else ""
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, spelled))
    if re.sub(part, "", spelled) or seconds <= 0:
        raise InputError(f"bad duration {text!r}: write a time above zero, such as 90s, 10m or 8h")
    return seconds


def size(text: str) -> int:
    """A bare number is refused: 4096 would be bytes to one user and megabytes to another."""
    found = re.fullmatch(rf"{_NUMBER} *(?:([kmgt])i?b?|b|bytes)", text.strip().lower())
    count = int(float(found[1]) * 1024 ** "bkmgt".index(found[2] or "b")) if found else 0
    if not count:
        raise InputError(f"bad size {text!r}: write one such as 800M or 4G")
    return count


def at_home(command: Callable[..., None]) -> Callable[..., None]:
    """Expands `~` in each path that a command gets. No shell does in `--out=~/x` or fuzz.toml."""

    def expanded(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(expanded, value))
        return Path(os.path.expanduser(value)) if isinstance(value, Path) else value

    @wraps(command)
    def run(**given: Any) -> None:
        command(**{name: expanded(value) for name, value in given.items()})

    return run


def cores() -> int:
    return len(os.sched_getaffinity(0))


def file_limits(timeout: str | None, memory: str | None, unconfined: bool) -> Limits:
    """Limits for a user's own model, which may be far larger than a generated program."""
    half = psutil.virtual_memory().total // 2
    return Limits(duration(timeout) or 60.0, size(memory) if memory else half, not unconfined)


def generator_settings(**given: Any) -> Settings:
    """The generator's settings, checked, from flags of the same names."""
    fields = {key: value for key, value in given.items() if value}
    for key, value in fields.items():
        if isinstance(value, list):
            fields[key] = tuple(
                name for each in value for name in re.split(r"[,\s]+", each) if name
            )
    if "max_ops" in fields:
        fields.setdefault("min_ops", min(Settings().min_ops, fields["max_ops"]))
    elif "min_ops" in fields:
        fields["max_ops"] = max(Settings().max_ops, fields["min_ops"])
    return Settings(**fields)


def usable_spec(text: str, python: str | None) -> targets.Spec:
    """Refuse a bad target before a worker is started. Another interpreter answers for itself."""
    spec = targets.parse(text)
    if python is None:
        spec.require_installed()
    return spec


def model_inputs(
    paths: list[Path], inputs: Path | None, dims: Names
) -> tuple[str | None, dict[str, int]]:
    """What `--inputs` and `--dim` say."""
    if (inputs or dims) and not any(map(model_file, paths)):
        raise InputError(
            "--inputs and --dim are for .onnx files, and none is given. Leave them out"
        )
    sizes = {}
    for text in (each for listed in dims or () for each in listed.split(",")):
        name, _, number = (part.strip() for part in text.rpartition("="))
        if not name or not re.fullmatch("[0-9]{1,18}", number):
            raise InputError(f"bad --dim {text!r}: write a name and a size, such as batch=2")
        sizes[name] = int(number)
    return str(inputs.resolve()) if inputs else None, sizes


class WithArguments(TyperCommand):
    """What follows a file and `--` is for the script."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        before = self.make_parser(ctx).parse_args(args[:at])[0]
        files = [
            before.get(each.name) for each in self.params if each.param_type_name == "argument"
        ]
        if not any(isinstance(each, str | tuple) and each for each in files):
            at = len(args)  # then it only says that the files follow
        ctx.meta[_ARGUMENTS] = tuple(args[at + 1 :])
        return super().parse_args(ctx, args[:at])


def script_arguments(ctx: Any) -> tuple[str, ...]:
    return tuple(ctx.meta[_ARGUMENTS])


def sent_file(path: Path, python: str | None, *more: Any) -> File:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path")
    ships = python is not None and path.stat().st_size < _SHIPPED_BYTES
    name = str(path if python is None else path.resolve())
    return File(name, path.read_bytes() if ships else None, *more)


def print_json(data: Any) -> None:
    print(json.dumps(data), flush=True)


def finding_json(store: Store, finding: Finding) -> dict[str, Any]:
    repro = store.repro(finding)
    fields = ("id", "target", "spec", "verdict", "title", "hits", "status", "reduced", "confirmed")
    return {
        **{name: getattr(finding, name) for name in fields},
        "repro": str(repro) if repro else None,
        "ops": finding.details.ops_after,
        "stage": finding.details.outcome.stage,
        "where": finding.details.where or None,
        "nonfinite": finding.details.nonfinite,
        "project": project_name(finding),
        "blame": blame_json(finding.details.blame),
        "priority": priority(finding),
        "repros": [str(each) for each in store.repros(finding)],
    }


def blame_json(blame: Blame | None) -> dict[str, Any] | None:
    if blame is None:
        return None
    return {"file": blame.file, "function": blame.function, "line": blame.line or None}
