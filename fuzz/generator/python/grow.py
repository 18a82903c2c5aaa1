"""Grows one Python program: its values, its function, and its calls with changes between them."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import replace
from textwrap import dedent, indent
from typing import Any

import torch

from corpus.errors import InputError
from corpus.printer.forward import print_forward
from corpus.printer.values import print_tensor
from corpus.program import Program
from corpus.python.cut import mended
from corpus.python.form import GRAPH, RESULT, TENSOR, Form, assigns, binds, reads
from corpus.python.play import first_difference, quietly
from corpus.python.watch import BrokenError, watched
from fuzz.generator import grow as tensors
from fuzz.generator.choices import Choices, Reject
from fuzz.generator.python.statements import BODY, CHANGES, VALUES, add
from fuzz.generator.python.world import World
from fuzz.generator.settings import Settings

_MOST_RESTARTS = 50
_LEAST_STATEMENTS, _MOST_STATEMENTS = 4, 10
_GRAPH_OPS, _GRAPH_ELEMENTS = 4, 12
_IN_A_GRAPH = ("options", "mixed", "constants", "inplace")


def plan(settings: Settings) -> tensors.Plan:
    """That of the tensor programs inside."""
    if settings.large_bytes:
        raise InputError("a Python program has no large tensors: leave out one of the two")
    small = replace(
        settings,
        language="torch",
        features=_IN_A_GRAPH,
        exclude_features=(),
        with_features=(),
        min_ops=1,
        max_ops=min(settings.max_ops, _GRAPH_OPS),
        max_elements=min(settings.max_elements, _GRAPH_ELEMENTS),
    )
    return tensors.plan(small)


def generate(choices: Choices, plan: tensors.Plan, guide: object = None) -> Program:
    for _ in range(_MOST_RESTARTS):
        text = ""
        with quietly(), suppress(Reject):  # the set-up may have spoilt the tensor
            text = _grown(World(choices), plan)
        if text and (program := mended(text)):
            return program
    raise InputError("found no Python program that runs")


def _grown(world: World, plan: tensors.Plan) -> str:
    choices = world.choices
    trains = choices.chance(0.12)
    world.must_run(f"{TENSOR} = torch.tensor([1.0, -2.0]{', requires_grad=True' * trains})")
    for _ in range(choices.integer(2, 4)):
        add(world, VALUES)
    _into_attributes(world)
    graph = _tensor_program(world, plan) if choices.chance(0.06) else ""
    setup, outside = len(world.texts), _variables(world)
    if choices.chance(0.85):
        # With two ops in its graph, Dynamo keeps what it has traced when it meets what it lacks.
        world.must_run(f"-{TENSOR} + 1")
    for _ in range(choices.integer(_LEAST_STATEMENTS, _MOST_STATEMENTS)):
        add(world, BODY)
    if graph:
        world.hidden.add(result := world.new())
        world.run(f"{result} = {graph}")
    body = world.texts[setup:]
    returned = [name for name in _variables(world) if name not in outside]
    returned = [name for name in returned if name in assigns(ast.parse("\n".join(body)))]
    sight = f"yield {', '.join([RESULT, *returned, *outside])},"
    caller = [f"{RESULT} = f()", sight]
    if trains and (loss := _loss(world)):
        caller += [loss, sight]
    if choices.chance(0.35):
        caller += [*_changes(world, outside, body), f"{RESULT} = f()", sight]
    return _put_up(world, world.texts[:setup], body, returned, caller, outside)


def _variables(world: World) -> list[str]:
    """Those that hold something worth seeing, hidden or not."""
    names = (name for name in world.names if re.fullmatch(rf"[vC]\d+|{TENSOR}", name))
    return [n for n in names if n not in world.hidden or world.names[n] is not None]


def _into_attributes(world: World) -> None:
    """Some values are then only reached through an object, as a model's members are."""
    choices = world.choices
    if choices.chance(0.25) and (names := [e.text for e in world.pool()[1:] if "." not in e.text]):
        name, owner, kind = choices.pick(names), world.new(), world.new("C")
        base = choices.pick(("torch.nn.Module", "object"))
        text = f"class {kind}({base}):\n    pass\n{owner} = {kind}()\n{owner}.value = {name}"
        if world.run(text) is None:
            world.hidden |= {name, kind}


def _tensor_program(world: World, plan: tensors.Plan) -> str:
    """Defines a function with its inputs, and gives the call."""
    program = tensors.generate(world.choices, plan)
    tree = ast.parse(dedent("\n".join(print_forward(program).lines)))
    function: Any = tree.body[0]
    del function.args.args[0]
    new = {name: world.new() for name in sorted(binds(*function.body, function.args))}
    for node in ast.walk(function):
        for field in ("id", "arg"):
            if type(node) is not ast.keyword and getattr(node, field, "") in new:
                setattr(node, field, new[getattr(node, field)])
    function.name, inputs = world.new(GRAPH), [world.new() for _ in program.arguments]
    world.hidden.update(inputs)
    made = [
        f"{n} = {print_tensor(i.value(), None)}"
        for n, i in zip(inputs, program.arguments, strict=True)
    ]
    if world.run("\n".join([ast.unparse(function), *made])):
        return ""
    return f"{function.name}({', '.join(inputs)})"


def _loss(world: World) -> str:
    found = world.pool(lambda v: type(v) is torch.Tensor and v.requires_grad and not v.is_leaf)
    return f"{world.choices.pick([RESULT, *(each.text for each in found)])}.sum().backward()"


def _changes(world: World, outside: list[str], body: list[str]) -> list[str]:
    """Statements that change what the function reads. Without a guard, its result goes stale."""
    world.is_caller, start, read = True, len(world.texts), reads(ast.parse("\n".join(body)))
    world.hidden |= {name for name in world.names if name not in read or name not in outside}
    for _ in range(3 * world.choices.integer(0, 3)):
        before, count = world.seen(), len(world.texts)
        add(world, CHANGES)
        world.hidden |= {name for name in world.names if name not in outside}
        if len(world.texts) > count and not first_difference(before, world.seen()):
            world.forget(count)
    return world.texts[start:][:3]


def _put_up(
    world: World,
    setup: list[str],
    body: list[str],
    returned: list[str],
    caller: list[str],
    outside: list[str],
) -> str:
    """With a place for each value that is made outside: passed in, captured or global."""
    choices, names = (
        world.choices,
        sorted(assigns(*map(ast.parse, setup)) & {*world.names} - {TENSOR}),
    )
    passed = [name for name in names if name[0] == "v" and choices.chance(0.55)]
    globals_ = [name for name in names if name not in passed and choices.chance(0.55)]
    function = "\n".join([*body, f"return {', '.join([f'{TENSOR} + 1', *returned])},"])
    lines = [
        *setup,
        "@compile",
        f"def f({', '.join([TENSOR, *passed])}):",
        indent(function, "    "),
    ]
    lines[:0] = [f"global {', '.join(globals_)}"] if globals_ else []
    text = Form("def run(compile):\n" + indent("\n".join([*lines, *caller]), "    ")).text()
    return _expecting_its_error(text) if len(caller) > 4 or choices.chance(0.05) else text


def _expecting_its_error(text: str) -> str:
    """A call that raises stays, since the compiled one must raise the same and leave the same."""
    try:
        watched(text)
    except BrokenError as broken:
        kind, form = type(broken.error), Form(text)
        call = next((each for each in form.caller if [each.lineno] == broken.lines[:1]), None)
        if call and len(broken.lines) > 1 and kind.__module__ == "builtins":
            if issubclass(kind, NameError | RecursionError) or "f()" not in ast.unparse(call):
                return text
            handled = f"try:\n    f()\nexcept {kind.__name__}:\n    yield 'raised',"
            form.edit(lambda each: ast.parse(handled).body if each is call else None)
            return form.text()
    return text
