"""A user's own compiler: `path/to/file.py:name` or `package.module:name`."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpus.errors import InputError
from corpus.quoting import string
from fuzz.host.namespaces import OURS, Theirs
from fuzz.targets import export
from fuzz.targets.target import Job, Options, Script, Target

if TYPE_CHECKING:
    from corpus.program import Program


def _is_file(place: str) -> bool:
    return place.lower().endswith(".py")


@cache
def _namespace(folder: Path) -> Theirs:
    return Theirs(folder)


@cache
def _function(place: str, name: str) -> Callable[..., Any]:
    from corpus.case import read_source, run_source, user_code

    theirs = _namespace(Path(place).parent if _is_file(place) else Path.cwd())
    with theirs.active():
        if _is_file(place):
            path = Path(place)
            module = run_source(read_source(path), path, f"opsift_target_{path.stem}")
        else:
            with user_code(Path(place), "importing the target"):
                module = import_module(place)
    function = getattr(module, name, None)
    if not callable(function):
        raise InputError(
            f"{place} has no function {name}: define {name}(module, example_inputs, dynamic_shapes)"
        )
    return _within(theirs.active, function)


def _within(active: Callable[[], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, and the one that it returns, each run among the user's own modules."""

    def build(*arguments: Any, **options: str) -> Callable[..., Any]:
        return active()(active()(function)(*arguments, **options))

    return build


def require_file(text: str) -> None:
    place = text.rpartition(":")[0]
    if _is_file(place) and not Path(place).is_file():
        raise InputError(
            f"cannot read the target's file {place}: it does not exist. Check the path"
        )


def require(text: str) -> None:
    """Import the user's function, so that a fault in doing so is not taken for a finding."""
    place, _, name = text.rpartition(":")
    _function(place, name)


def _compile(place: str, name: str, job: Job) -> Callable[..., Any]:
    function = _function(place, name)
    job.enter("build")
    return function(job.case.module, job.case.inputs(), job.case.dynamic_shapes, **job.options)


def _script(place: str, name: str, options: Options, program: Program) -> Script:
    arguments = "model, tuple(get_inputs()), " + (
        "dynamic_shapes" if program.is_dynamic else "None"
    )
    if options:
        arguments += f", **{json.dumps(dict(options))}"
    folder = Path(place).parent if _is_file(place) else Path.cwd()
    body = [f"sys.path.insert(0, {string(str(folder))})"]
    if _is_file(place):
        found = f"runpy.run_path({string(place)})[{json.dumps(name)}]"
        body += [f"target = {found}", f"compiled = target({arguments})"]
        return Script(["import runpy", "import sys"], body, "anything")
    body += [f"from {place} import {name}", f"compiled = {name}({arguments})"]
    return Script(["import sys"], body, "anything")


def function_target(function: Callable[..., Any]) -> Target:
    """A target for a function that is at hand, as in a user's test suite."""

    def build(job: Job) -> Callable[..., Any]:
        job.enter("build")
        theirs = _within(partial(OURS.active, False), function)
        return theirs(job.case.module, job.case.inputs(), job.case.dynamic_shapes)

    return _target(getattr(function, "__name__", "target"), build, partial(_script, "", ""))


def target(text: str) -> Target:
    place, _, name = text.rpartition(":")
    if not name.isidentifier() or not (
        _is_file(place) or all(part.isidentifier() for part in place.split("."))
    ):
        raise InputError(f"bad target {text!r}: write path/to/file.py:name or package.module:name")
    if _is_file(place):
        place = str(Path(place).expanduser().resolve())
    own = (place,) if _is_file(place) else (place.replace(".", "/"),)
    return _target(
        f"{place}:{name}", partial(_compile, place, name), partial(_script, place, name), own
    )


def _target(
    name: str,
    build: Callable[[Job], Callable[..., Any]],
    script: Callable[[Options, Program], Script],
    frames: tuple[str, ...] = (),
) -> Target:
    return Target(
        name=name,
        help="your own function",
        stages=("build", "run"),
        compile=build,
        script=script,
        unsupported=export.UNSUPPORTED,
        frames=frames,
    )
