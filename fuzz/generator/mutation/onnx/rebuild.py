"""Makes an edited ONNX model run again: node by node, with a new draw of each that does not."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from corpus.onnx import nodes, operands
from corpus.program import Call, Program, Ref
from corpus.program.edit import prune
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.onnx.draw import Draw
from fuzz.generator.onnx.graph import Graph, Value
from fuzz.generator.onnx.grow import Plan, passes_checker
from fuzz.generator.onnx.schemas import signature
from fuzz.generator.onnx.style import Style, allowed_features
from fuzz.generator.onnx.table import TABLE

_TO_DRAW, _EARLIER_OP = "#draw", "#was"
_FEATURE_ODDS = {"options": 0.8, "weights": 1.0, "constants": 0.15, "special": 0.15, "mixed": 0.15}
_INPUT_ELEMENTS, _TRIES, _MOST_TURNS = 256, 4, 64


def to_draw(name: str, operator: str, opset: int, subject: Ref | None) -> Call:
    """It stands for whatever the generator draws for that operator, on that value."""
    return Call(name, f"onnx.{operator}.{opset}", (subject,) if subject else (), {_TO_DRAW: True})


def in_opset(call: Call, opset: int) -> Call:
    op = nodes.op_name(
        call.operator, nodes.domain_of(call.op), nodes.opsets_of(call.op) | {"": opset}
    )
    return replace(call, op=op, kwargs={**call.kwargs, _EARLIER_OP: call.op})


def rebuilt(program: Program, choices: Choices, plan: Plan, room: int) -> Program:
    """A valid model of at most `room` nodes. Raises `Reject` if there is none."""
    require(program.calls)
    graph = Graph(_style(program, choices, plan), room, lambda operator: True)
    g, values = Draw(choices, graph), dict[Ref, Value]()
    g.in_pattern = True
    for each in program.inputs:
        held = [each.value(binding) for binding in range(graph.style.bindings)]
        values[Ref(each.name)] = graph.start_from(held, is_input=each.role == "input")
    for call in program.calls:
        require(all(ref in values for ref in call.refs()))
        results = _added(g, call.map_refs(lambda ref: values[ref].ref), plan)
        values.update(zip(filter(None, nodes.results(call)), results, strict=False))
    made = {call.name for call in graph.calls}
    outputs = (values[ref] for ref in program.outputs if ref in values)
    refs = dict.fromkeys(each.ref for each in outputs if each.is_tensor and each.ref.name in made)
    found = prune(Program(tuple(graph.inputs), tuple(graph.calls), tuple(refs)))
    require(found.calls and found.arguments and passes_checker(found, graph))
    return found


def _style(program: Program, choices: Choices, plan: Plan) -> Style:
    settings, bindings = plan.settings, range(program.bindings)
    tensors = [each.value() for each in program.inputs]
    symbols = [
        sizes
        for each in program.inputs
        for sizes in zip(*(each.value(binding).shape for binding in bindings), strict=True)
        if len(set(sizes)) > 1
    ]
    features = {name for name, odds in _FEATURE_ODDS.items() if choices.chance(odds)}
    features |= {"empty"} if any(not each.numel() for each in tensors) else set()
    features |= {"nonfinite"} if any(not each.isfinite().all() for each in tensors) else set()
    allowed = [getattr(torch, name) for name in settings.allowed_dtypes]
    first = [each.value().dtype for each in program.arguments] or [
        choices.weighted(allowed, [1 + 40 * (d == torch.float32) for d in allowed])
    ]
    return Style(
        program.opset,
        frozenset(
            features.intersection(allowed_features(settings)) | ({"dynamic"} if symbols else set())
        ),
        tuple(dict.fromkeys([*first, *allowed])),
        tuple(dict.fromkeys(symbols)),
        min(_INPUT_ELEMENTS, settings.max_elements),
        max([settings.max_elements, *(each.numel() for each in tensors)]),
    )


def _added(g: Draw, call: Call, plan: Plan) -> Sequence[Value]:
    graph, kwargs = g.graph, dict(call.kwargs)
    is_new, was = kwargs.pop(_TO_DRAW, False), kwargs.pop(_EARLIER_OP, None)
    is_new |= call.operator == "Loop" and not _ends_soon(g, call)
    if was and not is_new and operands.schema_of(was) != operands.schema_of(call.op):
        with graph.attempt():
            return _by_names(g, replace(call, op=was, kwargs=kwargs))
    elif not is_new:
        with suppress(Reject):
            own = signature(call.operator, g.style.opset)
            given = [(at, graph.values[ref]) for at, ref in enumerate(call.args) if ref]
            require(
                not own or all(v.dtype in own.operand(at).dtypes for at, v in given if v.is_tensor)
            )
            return graph.add(replace(call, name=graph.name("v"), kwargs=kwargs))
    require(call.operator in plan.operators and call.operator in TABLE)
    made = {each.name for each in graph.calls if each.operator != "Constant"}
    made |= {each.name for each in graph.inputs if each.role == "input"}
    subject = next((ref for ref in call.refs() if ref.name in made), next(call.refs(), None))
    require(subject is None or graph.values[subject].is_tensor)
    graph.admits = plan.operators.__contains__
    try:
        for _ in range(_TRIES):
            with graph.attempt():
                if subject is None:
                    return [TABLE[call.operator].draw(g)]
                return [g.then(graph.values[subject], call.operator)]
    finally:
        graph.admits = lambda operator: True
    raise Reject


def _ends_soon(g: Draw, loop: Call) -> bool:
    """An edit may have kept its condition from ever turning false."""
    turns = g.graph.values[loop.args[0]].held if loop.args[0] else ()
    return bool(turns) and all(each.numel() == 1 and each.item() <= _MOST_TURNS for each in turns)


def _by_names(g: Draw, call: Call) -> Sequence[Value]:
    """In another opset, where an operand may have become an attribute, or the other way round."""
    named: dict[str, Any] = nodes.attributes(call)
    now, parameters = g.signature(call.operator), operands.parameters(call)
    given = [ref and g.graph.values[ref] for ref in call.args]
    require(not any(isinstance(each, bytes) for each in named.values()))
    count = len([*filter(None, nodes.results(call))])
    if len({each.name for each in parameters}) < len(parameters):  # one is variadic
        return g.nodes(call.operator, count, *given, **named)
    for parameter, value in zip(parameters[1:], given[1:], strict=True):
        is_attribute = value and parameter.name in now.attributes
        named[parameter.name] = value.held[0].tolist() if value and is_attribute else value
    return g.nodes(call.operator, count, *given[:1], **named)
