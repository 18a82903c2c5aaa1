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
class Plugin:
    place: str
    function: str
    prefix: str = ""  # says what kind of function it is
    takes: str = "module, example_inputs, dynamic_shapes"

    def __str__(self) -> str:
        return f"{self.prefix}{self.place}:{self.function}"

    @property
    def reads_onnx(self) -> bool:
        return self.prefix == _ONNX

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
def _function(plugin: Plugin) -> Callable[..., Any]:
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
        raise InputError(f"{plugin.place} has no function {name}: define {name}({plugin.takes})")
    said = getattr(function, _ATTRIBUTE, {})
    declared[str(plugin)] = read_declaration(said, f"{plugin.place}: {name}.{_ATTRIBUTE}")
    if "warm_up" in said and not (said.get("device") == "cuda" and gpus.are_hidden()):
        with theirs.active(), user_code(path, "the warm-up"):
            said["warm_up"]()
    return function


def call(plugin: Plugin, *arguments: Any) -> Any:
    function = _function(plugin)
    with _namespace(plugin.folder).active():
        return function(*arguments)


def _within(active: Callable[[], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, and the one that it returns, each run among the user's own modules."""

    def build(*arguments: Any, **options: Any) -> Callable[..., Any]:
        return active()(active()(function)(*arguments, **options))

    return build


def _import(plugin: Plugin) -> Declaration:
    _function(plugin)
    return declared[str(plugin)]


def _as_declared(plugin: Plugin, made: Callable[[], Target]) -> Target:
    _function(plugin)
    return made()


def _require_file(plugin: Plugin) -> None:
    if plugin.is_file and not Path(plugin.place).is_file():
        raise InputError(
            f"cannot read the target's file {plugin.place}: it does not exist. Check the path"
        )


def _their_options(plugin: Plugin, options: Options) -> dict[str, str]:
    return {k: v for k, v in options.items() if k not in _target(plugin).options}


def _staged(function: Callable[..., Any], stages: tuple[str, ...], job: Job) -> Callable[..., Any]:
    """Begins the first stage. A function that declares its stages is handed `enter`."""

    def enter(stage: str) -> None:
        if stage not in (*stages, "run"):
            raise InputError(f"the target enters the stage {stage!r}: add that to its stages")
        job.enter(stage)

    job.enter(stages[0] if stages else "build")
    return partial(function, enter=enter) if stages else function


def _compile(plugin: Plugin, job: Job) -> Callable[..., Any]:
    function, case = _within(_namespace(plugin.folder).active, _function(plugin)), job.case
    options = _their_options(plugin, job.options)
    if not plugin.reads_onnx:
        function = _staged(function, plugin.stages, job)
        return function(case.module, case.inputs(), case.dynamic_shapes, **options)
    model, fed = onnx_export.to_onnx(job)
    held = {each.name for each in model.graph.initializer}
    names = [each.name for each in model.graph.input if each.name not in held]
    compiled = _staged(function, plugin.stages, job)(model, **options)
    return arrays.on_tensors(lambda *given: compiled(dict(zip(names, given, strict=True))), fed)


def loading(plugin: Plugin, name: str) -> Recipe:
    """A repro's lines that find the function, and give it that name."""
    lines = [f"sys.path.insert(0, {string(str(plugin.folder))})"]
    if plugin.is_file:
        lines.append(
            f"{name} = runpy.run_path({string(plugin.place)})[{json.dumps(plugin.function)}]"
        )
    else:
        lines.append(f"from {plugin.place} import {plugin.function} as {name}")
    if declared.get(str(plugin), Declaration()).warm_up:
        lines.append(f'{name}.{_ATTRIBUTE}["warm_up"]()')
    return Recipe([*(["import runpy"] if plugin.is_file else []), "import sys"], lines)


def _calling(plugin: Plugin, options: Options, result: str, arguments: str) -> Recipe:
    arguments += ", enter=lambda stage: None" if plugin.stages else ""
    if theirs := _their_options(plugin, options):
        arguments += f", **{json.dumps(theirs)}"
    found = loading(plugin, "target")
    return Recipe(found.imports, [*found.lines, f"{result} = target({arguments})"], "anything")


def _reader(plugin: Plugin, options: Options, model: str) -> Recipe:
    calling = _calling(plugin, options, "built", f"copy.deepcopy({model})")
    feed = f"dict(zip([i.name for i in {model}.graph.input], arrays))"
    lines = [*calling.lines, "", "def run(*arrays):", f"    return built({feed})"]
    return Recipe(["import copy", *calling.imports], lines)


def _recipe(plugin: Plugin, options: Options, subject: Subject) -> Recipe:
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


def parse(prefix: str, text: str, takes: str = Plugin.takes) -> Plugin:
    """`text` is what follows the prefix."""
    place, _, name = text.strip().rpartition(":")
    plugin = Plugin(place, name, prefix, takes)
    if not name.isidentifier() or not (
        plugin.is_file or all(part.isidentifier() for part in place.split("."))
    ):
        forms = (f"{prefix}{each}:name" for each in _PLACES)
        raise InputError(f"bad target {prefix + text!r}: write {' or '.join(forms)}")
    return (
        replace(plugin, place=str(Path(place).expanduser().resolve())) if plugin.is_file else plugin
    )


def target(text: str) -> Target:
    if text.lower().startswith(_ONNX) and (
        ":" in (rest := text[len(_ONNX) :]) or not rest.isidentifier()
    ):
        return _target(parse(_ONNX, rest, "model"))
    return _target(parse("", text))


_PLACES = ("path/to/file.py", "package.module")


def owning(plugin: Plugin, target: Target, made: Callable[[], Target]) -> Target:
    """The target, with the user's code behind it. `made` gives that again once it is imported."""
    said = declared.get(str(plugin), Declaration())
    return replace(
        target,
        require=partial(_require_file, plugin),
        import_own=partial(_import, plugin),
        as_declared=partial(_as_declared, plugin, made),
        has_releases=False,
        own_version=said.version,
        dtypes=said.dtypes,
        measured=(plugin.place,) if plugin.is_file else (),
        frames=(plugin.place if plugin.is_file else plugin.place.replace(".", "/"),),
    )


def _target(plugin: Plugin) -> Target:
    plain = Target(
        name=str(plugin),
        help="your own function",
        stages=("build", "run"),
        recipe=partial(_recipe, plugin),
        adapter=partial(_compile, plugin),
        unsupported=export.UNSUPPORTED,
        unsupported_in_run=export.UNSUPPORTED,  # only a tracer says so, and it may trace lazily
    )
    plain = owning(plugin, plain, partial(_target, plugin))
    said = declared.get(str(plugin), Declaration())
    if plugin.reads_onnx:
        return said.applied_to(onnx_export.behind_exporter(plain))
    return said.applied_to(replace(plain, reads={**plain.reads, "python": {}}))
