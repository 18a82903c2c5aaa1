"""Tells an ONNX model's structure from its data. The format holds both as tensors."""

from __future__ import annotations

from dataclasses import replace

import torch
from onnx import AttributeProto, numpy_helper

from corpus.onnx import nodes, operands
from corpus.onnx.arrays import from_array
from corpus.onnx.load import subgraphs
from corpus.program import Call, Input, Program, Ref
from corpus.program.edit import observe

_MOST_SETTINGS = 16  # two for each dim, as pads have
_LEARNT_ATTRIBUTES = "ai.onnx.ml"  # the domain of trees, linear models and vocabularies


def with_constants_as_weights(piece: Program) -> Program:
    run = observe(piece)
    constants = {
        call.name: value
        for call in piece.calls
        if call.operator == "Constant" and Ref(call.name) not in piece.outputs
        if isinstance(value := run.values[call.name], torch.Tensor)
    }
    weights = (Input(name, (value,), role="buffer") for name, value in constants.items())
    calls = tuple(call for call in piece.calls if call.name not in constants)
    return replace(piece, inputs=(*piece.inputs, *weights), calls=calls)


def structure(piece: Program) -> set[str]:
    """The inputs that PyTorch would write as literals: shapes, axes, and the 2 of a square."""
    settings = operands.settings(piece)
    return {
        each.name
        for each in piece.inputs
        if (each.name in settings and each.value().numel() <= _MOST_SETTINGS)
        or (each.role != "input" and not each.value().dim() and _is_round(each.value()))
    }


def holds_data(call: Call) -> bool:
    """Whether it has numbers in its attributes or subgraphs, where none can be drawn anew."""
    return any(
        node.domain == _LEARNT_ATTRIBUTES or any(map(_is_data, node.attribute))
        for node in nodes.inner_nodes(nodes.to_node(call, call.name, lambda ref: ref.name))
    )


def _is_data(attribute: AttributeProto) -> bool:
    graphs = list(subgraphs(attribute))
    tensors = [attribute.t] if attribute.HasField("t") else list(attribute.tensors)
    tensors += [each for graph in graphs for each in graph.initializer]
    values = [from_array(numpy_helper.to_array(each)) for each in tensors]
    if attribute.name == "value_float":
        values.append(torch.tensor(attribute.f))
    return (
        not all(map(_is_round, values))
        or max(len(attribute.ints), len(attribute.strings)) > _MOST_SETTINGS
        or bool(attribute.floats or attribute.HasField("sparse_tensor"))
        or any(graph.sparse_initializer for graph in graphs)
    )


def _is_round(value: object) -> bool:
    """One number of two digits or fewer, such as 0.5 or 1e-5. Training gives no such number."""
    if not isinstance(value, torch.Tensor) or value.numel() != 1:
        return False
    return bool(torch.tensor(float(f"{value.item():.2g}"), dtype=torch.float64).to(value) == value)
