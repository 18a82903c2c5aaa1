"""Passes for `If`, `Loop` and `Scan`, whose bodies are otherwise kept or dropped whole."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import onnx
import torch
from onnx import numpy_helper

from corpus.onnx import nodes
from corpus.onnx.arrays import from_array
from corpus.onnx.load import subgraphs
from corpus.program import Call, Input, Program, Ref, edit
from reducer.moves import Choices, Move

_BODIES = ("then_branch", "else_branch", "body")


def bodies_of(call: Call) -> list[str]:
    """The names of its attributes that hold a graph."""
    return [key for key in _BODIES if isinstance(call.kwargs.get(key), bytes)]


@lru_cache(maxsize=256)
def count_nodes(attribute: bytes) -> int:
    graphs = subgraphs(onnx.AttributeProto.FromString(attribute))
    return sum(1 for graph in graphs for node in graph.node for _ in nodes.inner_nodes(node))


def open_bodies(program: Program) -> Iterator[Move]:
    """Put a branch, or the first pass of a loop, in its node's place. Else free its sizes."""
    for call in (each for each in program.calls if bodies_of(each)):
        yield Choices(call.name, bodies_of(call), partial(_inlined, program, call), settled=True)
        unsized = partial(_unsized, program, call)
        yield Choices((call.name, "sizes"), [tuple(bodies_of(call))], unsized, settled=True)


def _inlined(program: Program, call: Call, key: str) -> Program | None:
    values: dict[str, Ref] = {}

    def name_of(ref: Ref) -> str:
        values[name := f"{ref.name}:{ref.item}"] = ref
        return name

    node = nodes.to_node(call, call.name, name_of)
    body = next(each.g for each in node.attribute if each.name == key)
    fresh, inputs, calls = edit.fresh_names(program, "inner"), list(program.inputs), list[Call]()
    held = {each.name: from_array(numpy_helper.to_array(each)) for each in body.initializer}
    for formal, given in zip(body.input, _first_pass(program, call), strict=False):
        if isinstance(given, Ref):
            values[formal.name] = given
        else:
            held[formal.name] = given
    for name, tensor in held.items():
        if not isinstance(tensor, torch.Tensor):
            return None
        inputs.append(Input(next(fresh), (tensor,), role="buffer"))
        values[name] = Ref(inputs[-1].name)
    opsets = {each.domain: 1 for each in nodes.inner_nodes(node)} | nodes.opsets_of(call.op)
    for inner in body.node:
        calls.append(nodes.to_call(inner, next(fresh), values, opsets))
        values |= {n: r for n, r in zip(inner.output, nodes.results(calls[-1]), strict=False) if r}
    ends = [values[each.name] for each in body.output][call.operator == "Loop" :]
    at = program.calls.index(call)
    opened = (*program.calls[:at], *calls, *program.calls[at + 1 :])
    changes = {old: new for old, new in zip(nodes.results(call), ends, strict=False) if old}
    return edit.prune(edit.substitute(Program(tuple(inputs), opened, program.outputs), changes))


def _first_pass(program: Program, call: Call) -> list[Ref | torch.Tensor]:
    """What the body's inputs hold."""
    if call.operator == "Loop":
        return [torch.tensor(0), torch.tensor(True), *call.args[2:]]
    states, trace = len(call.args) - call.kwargs.get("num_scan_inputs", 0), edit.observe(program)
    return [*call.args[:states], *(trace[ref][0].clone() for ref in call.args[states:])]


def _unsized(program: Program, call: Call, keys: tuple[str, ...]) -> Program:
    """A body that declares its sizes keeps those around it from shrinking."""
    kwargs = dict(call.kwargs)
    for key in keys:
        attribute = onnx.AttributeProto.FromString(kwargs[key])
        for value in (*attribute.g.input, *attribute.g.output):
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()
        kwargs[key] = attribute.SerializeToString()
    changed = replace(call, kwargs=kwargs)
    return replace(program, calls=tuple(changed if c is call else c for c in program.calls))
