"""A user's own function: `file.py:name` or `package.module:name`, with `onnx:` if it reads ONNX."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from corpus.errors import InputError
from corpus.quoting import string
from fuzz.host import gpus
from fuzz.host.namespaces import OURS, Theirs
from fuzz.targets import arrays, export, onnx_export
from fuzz.targets.declaration import Declaration, read_declaration
from fuzz.targets.target import Job, Options, Recipe, Subject, Target

_ONNX = "onnx:"
_ATTRIBUTE = "opsift"  # of the function: a dict of what it declares

# By each target's name. A process only knows these once it, or a sandbox of its, has imported them.
declared: dict[str, Declaration] = {}
replaced_code: dict[str, CodeType] = {}  # what runs in place of a file that a campaign aims at


@dataclass(frozen=True)
class _Plugin:
    place: str
    function: str
    reads_onnx: bool = False

    def __str__(self) -> str:
        return f"{_ONNX * self.reads_onnx}{self.place}:{self.function}"

    @property
    def is_file(self) -> bool:
        return self.place.lower().endswith(".py")

    @property
    def folder(self) -> Path:
        return Path(self.place).parent if self.is_file else Path.cwd()

    @property
    def stages(self) -> tuple[str, ...]:
        return declared.get(str(self), Declaration()).stages


@cache
def _namespace(folder: Path) -> Theirs:
    return Theirs(folder)


@cache
def _function(plugin: _Plugin) -> Callable[..., Any]:
    """Imports the user's code, notes what it declares, and warms it up."""
    from corpus.case import read_source, run_source, user_code

    theirs, path, name = _namespace(plugin.folder), Path(plugin.place), plugin.function
    with theirs.active():
        if plugin.is_file:
            source = replaced_code.get(plugin.place) or read_source(path)
            module = run_source(source, path, f"opsift_target_{path.stem}")
        else:
            with user_code(path, "importing the target"):
                module = import_module(plugin.place)
    function = getattr(module, name, None)
    if not callable(function):
        takes = "model" if plugin.reads_onnx else "module, example_inputs, dynamic_shapes"
        raise InputError(f"{plugin.place} has no function {name}: define {name}({takes})")
    said = getattr(function, _ATTRIBUTE, {})
    declared[str(plugin)] = read_declaration(said, f"{plugin.place}: {name}.{_ATTRIBUTE}")
    if "warm_up" in said and not (said.get("device") == "cuda" and gpus.are_hidden()):
        with theirs.active(), user_code(path, "the warm-up"):
            said["warm_up"]()
    return _within(theirs.active, function)


def _within(active: Callable[[], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, and the one that it returns, each run among the user's own modules."""

    def build(*arguments: Any, **options: Any) -> Callable[..., Any]:
        return active()(active()(function)(*arguments, **options))

    return build


def _import(plugin: _Plugin) -> Declaration:
    _function(plugin)
    return declared[str(plugin)]


def _as_declared(plugin: _Plugin) -> Target:
    _function(plugin)
    return _target(plugin)


def _require_file(plugin: _Plugin) -> None:
    if plugin.is_file and not Path(plugin.place).is_file():
        raise InputError(
            f"cannot read the target's file {plugin.place}: it does not exist. Check the path"
        )


def _their_options(plugin: _Plugin, options: Options) -> dict[str, str]:
    return {k: v for k, v in options.items() if k not in _target(plugin).options}


def _staged(function: Callable[..., Any], stages: tuple[str, ...], job: Job) -> Callable[..., Any]:
    """Begins the first stage. A function that declares its stages is handed `enter`."""

    def enter(stage: str) -> None:
        if stage not in (*stages, "run"):
            raise InputError(f"the target enters the stage {stage!r}: add that to its stages")
        job.enter(stage)

    job.enter(stages[0] if stages else "build")
    return partial(function, enter=enter) if stages else function


def _compile(plugin: _Plugin, job: Job) -> Callable[..., Any]:
    function, case = _function(plugin), job.case
    options = _their_options(plugin, job.options)
    if not plugin.reads_onnx:
        function = _staged(function, plugin.stages, job)
        return function(case.module, case.inputs(), case.dynamic_shapes, **options)
    model, fed = onnx_export.to_onnx(job)
    held = {each.name for each in model.graph.initializer}
    names = [each.name for each in model.graph.input if each.name not in held]
    compiled = _staged(function, plugin.stages, job)(model, **options)
    return arrays.on_tensors(lambda *given: compiled(dict(zip(names, given, strict=True))), fed)


def _calling(plugin: _Plugin, options: Options, result: str, arguments: str) -> Recipe:
    """A repro's lines that find the function and call it."""
    name = plugin.function
    arguments += ", enter=lambda stage: None" if plugin.stages else ""
    if theirs := _their_options(plugin, options):
        arguments += f", **{json.dumps(theirs)}"
    lines = [f"sys.path.insert(0, {string(str(plugin.folder))})"]
    if plugin.is_file:
        lines.append(f"target = runpy.run_path({string(plugin.place)})[{json.dumps(name)}]")
    else:
        lines.append(f"from {plugin.place} import {name} as target")
    if declared.get(str(plugin), Declaration()).warm_up:
        lines.append(f'target.{_ATTRIBUTE}["warm_up"]()')
    imports = [*(["import runpy"] if plugin.is_file else []), "import sys"]
    return Recipe(imports, [*lines, f"{result} = target({arguments})"], "anything")


def _reader(plugin: _Plugin, options: Options, model: str) -> Recipe:
    calling = _calling(plugin, options, "built", f"copy.deepcopy({model})")
    feed = f"dict(zip([i.name for i in {model}.graph.input], arrays))"
    lines = [*calling.lines, "", "def run(*arrays):", f"    return built({feed})"]
    return Recipe(["import copy", *calling.imports], lines)


def _recipe(plugin: _Plugin, options: Options, subject: Subject) -> Recipe:
    if plugin.reads_onnx:
        return onnx_export.read_by(partial(_reader, plugin, options), options, subject)
    shapes = "None" if subject.case.dynamic_shapes is None else "dynamic_shapes"
    return _calling(plugin, options, "compiled", f"model, tuple(get_inputs()), {shapes}")


def function_target(function: Callable[..., Any]) -> Target:
    """A target for a function that is at hand, as in a user's test suite."""
    said = read_declaration(getattr(function, _ATTRIBUTE, {}), f"the function's {_ATTRIBUTE}")

    def build(job: Job) -> Callable[..., Any]:
        theirs = _staged(_within(partial(OURS.active, False), function), said.stages, job)
        return theirs(job.case.module, job.case.inputs(), job.case.dynamic_shapes)

    plain = replace(target("own:function"), adapter=build, frames=(), as_declared=None)
    return said.applied_to(plain)


def target(text: str) -> Target:
    reads_onnx = text.lower().startswith(_ONNX) and ":" in text[len(_ONNX) :]
    place, _, name = text[len(_ONNX) * reads_onnx :].strip().rpartition(":")
    plugin = _Plugin(place, name, reads_onnx)
    if not name.isidentifier() or not (
        plugin.is_file or all(part.isidentifier() for part in place.split("."))
    ):
        forms = (f"{_ONNX * text.lower().startswith(_ONNX)}{each}:name" for each in _PLACES)
        raise InputError(f"bad target {text!r}: write {' or '.join(forms)}")
    if plugin.is_file:
        plugin = replace(plugin, place=str(Path(place).expanduser().resolve()))
    return _target(plugin)


_PLACES = ("path/to/file.py", "package.module")


def _target(plugin: _Plugin) -> Target:
    plain = Target(
        name=str(plugin),
        help="your own function",
        stages=("build", "run"),
        recipe=partial(_recipe, plugin),
        adapter=partial(_compile, plugin),
        require=partial(_require_file, plugin),
        import_own=partial(_import, plugin),
        as_declared=partial(_as_declared, plugin),
        has_releases=False,
        unsupported=export.UNSUPPORTED,
        unsupported_in_run=export.UNSUPPORTED,  # only a tracer says so, and it may trace lazily
        measured=(plugin.place,) if plugin.is_file else (),
        frames=(plugin.place if plugin.is_file else plugin.place.replace(".", "/"),),
    )
    said = declared.get(str(plugin), Declaration())
    if plugin.reads_onnx:
        return said.applied_to(onnx_export.behind_exporter(plain))
    return said.applied_to(replace(plain, reads={**plain.reads, "python": {}}))
