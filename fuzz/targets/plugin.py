"""A user's own compiler: `path/to/file.py:name` or `package.module:name`."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.quoting import string
from fuzz.host.namespaces import OURS, Theirs
from fuzz.targets import export
from fuzz.targets.target import Job, Options, Recipe, Subject, Target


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


def _require_file(place: str) -> None:
    if _is_file(place) and not Path(place).is_file():
        raise InputError(
            f"cannot read the target's file {place}: it does not exist. Check the path"
        )


def _compile(place: str, name: str, job: Job) -> Callable[..., Any]:
    function = _function(place, name)
    job.enter("build")
    return function(job.case.module, job.case.inputs(), job.case.dynamic_shapes, **job.options)


def _recipe(place: str, name: str, options: Options, subject: Subject) -> Recipe:
    shapes = "None" if subject.case.dynamic_shapes is None else "dynamic_shapes"
    arguments = f"model, tuple(get_inputs()), {shapes}"
    if options:
        arguments += f", **{json.dumps(dict(options))}"
    folder = Path(place).parent if _is_file(place) else Path.cwd()
    body = [f"sys.path.insert(0, {string(str(folder))})"]
    if _is_file(place):
        found = f"runpy.run_path({string(place)})[{json.dumps(name)}]"
        body += [f"target = {found}", f"compiled = target({arguments})"]
        return Recipe(["import runpy", "import sys"], body, "anything")
    body += [f"from {place} import {name}", f"compiled = {name}({arguments})"]
    return Recipe(["import sys"], body, "anything")


def function_target(function: Callable[..., Any]) -> Target:
    """A target for a function that is at hand, as in a user's test suite."""

    def build(job: Job) -> Callable[..., Any]:
        job.enter("build")
        theirs = _within(partial(OURS.active, False), function)
        return theirs(job.case.module, job.case.inputs(), job.case.dynamic_shapes)

    return replace(target("own:function"), adapter=build, frames=())


def target(text: str) -> Target:
    place, _, name = text.rpartition(":")
    if not name.isidentifier() or not (
        _is_file(place) or all(part.isidentifier() for part in place.split("."))
    ):
        raise InputError(f"bad target {text!r}: write path/to/file.py:name or package.module:name")
    if _is_file(place):
        place = str(Path(place).expanduser().resolve())
    return Target(
        name=f"{place}:{name}",
        help="your own function",
        stages=("build", "run"),
        recipe=partial(_recipe, place, name),
        adapter=partial(_compile, place, name),
        require=partial(_require_file, place),
        import_own=partial(_function, place, name),
        has_releases=False,
        unsupported=export.UNSUPPORTED,
        frames=(place if _is_file(place) else place.replace(".", "/"),),
    )
