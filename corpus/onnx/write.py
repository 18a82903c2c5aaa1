"""A program of ONNX calls as a model, and as the case that a target receives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import onnx
import torch
from onnx import helper, numpy_helper

from corpus.case import Case
from corpus.errors import InvalidProgramError
from corpus.onnx import nodes
from corpus.onnx.arrays import CODES, to_array
from corpus.program import Input, Program, Ref
from corpus.program.edit import observe
from corpus.program.names import kept_names
from corpus.tensors import identical

Type = tuple[torch.dtype, Sequence[int]]


def symbols(program: Program) -> dict[tuple[str, int], str]:
    """A name for each dynamic dim. One that has none shares that of a dim with the same sizes."""

    def sizes(each: Input, axis: int) -> tuple[int, ...]:
        return tuple(each.value(binding).shape[axis] for binding in range(program.bindings))

    by_sizes: dict[tuple[int, ...], object] = {}
    identities: dict[tuple[str, int], object] = {}
    for each in sorted(program.arguments, key=lambda each: not each.symbols):
        for at, axis in enumerate(each.dynamic):
            own = each.symbols[at] if each.symbols else None
            shared = by_sizes.setdefault(sizes(each, axis), own or sizes(each, axis))
            identities[each.name, axis] = own or shared
    numbers = {identity: at for at, identity in enumerate(dict.fromkeys(identities.values()))}
    return {dim: f"d{numbers[identity]}" for dim, identity in identities.items()}


def value_names(program: Program) -> dict[Ref, str]:
    """Ours have a digit, so that a signature leaves them out of a message."""
    weights = [each for each in program.inputs if each.role != "input"]
    computed = [ref for call in program.calls for ref in nodes.results(call) if ref]
    names = {Ref(each.name): f"x{at}" for at, each in enumerate(program.arguments)}
    kept = kept_names((each.origin for each in weights), "c")
    names |= dict(zip((Ref(each.name) for each in weights), kept, strict=True))
    return names | {ref: f"v{at}" for at, ref in enumerate(computed)}


def to_model(program: Program, outputs: Sequence[Type] | None = None) -> onnx.ModelProto:
    """`outputs` are the outputs' types in the first binding. Without them, the program is run."""
    if outputs is None:
        outputs = [(each.dtype, each.shape) for each in observe(program).outputs]
    if not program.is_onnx:
        raise InvalidProgramError("the model has no nodes")
    names, dims = value_names(program), symbols(program)
    graph = onnx.GraphProto(name="model")
    for each in program.inputs:
        name, value = names[Ref(each.name)], each.value()
        if each.role == "input":
            shape = [dims.get((each.name, axis), size) for axis, size in enumerate(value.shape)]
            graph.input.append(helper.make_tensor_value_info(name, CODES[value.dtype], shape))
        else:
            graph.initializer.append(numpy_helper.from_array(to_array(value), name))
    opsets: dict[str, int] = {}
    kept = kept_names((each.origin for each in program.calls), "n")
    for at, (call, name) in enumerate(zip(program.calls, kept, strict=True)):
        node = nodes.to_node(call, f"n{at}", names.__getitem__)
        node.name = name
        graph.node.append(node)
        opsets = {each.domain: 1 for each in nodes.inner_nodes(node)} | opsets
        opsets |= nodes.opsets_of(call.op)
    for ref, (dtype, sizes) in zip(program.outputs, outputs, strict=True):
        declared = [None if program.is_dynamic else size for size in sizes]
        graph.output.append(helper.make_tensor_value_info(names[ref], CODES[dtype], declared))
    return nodes.model_of(graph, opsets)


class _Reference(torch.nn.Module):
    """Stands where a case has its eager module."""

    def __init__(self, program: Program, first: Sequence[torch.Tensor]) -> None:
        """`first` are the outputs on the program's first inputs, if they are known."""
        super().__init__()
        self._program, self._first = program, lambda: tuple(each.clone() for each in first)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pairs = [*zip(self._program.arguments, inputs, strict=True)]
        if all(identical(each.value(), value) for each, value in pairs) and (
            known := self._first()
        ):
            return known
        fed = [replace(each, values=(value,)) for each, value in pairs]
        weights = [each for each in self._program.inputs if each.role != "input"]
        return observe(replace(self._program, inputs=(*fed, *weights))).outputs


def to_case(program: Program, model: onnx.ModelProto | None = None) -> Case:
    """`model` is the one that the program was read from, for a target to get it as it was."""
    bindings = tuple(
        tuple(each.value(at) for each in program.arguments) for at in range(program.bindings)
    )
    first = observe(program).outputs if model is None else ()
    model = model or to_model(program, [(each.dtype, each.shape) for each in first])
    return Case(_Reference(program, first), bindings, onnx=model)
