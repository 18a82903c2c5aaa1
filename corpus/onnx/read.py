"""An ONNX model as a `Program`, before it has values for its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import onnx
import onnx.inliner
import torch
from onnx import helper, numpy_helper

from corpus.errors import InputError, summary
from corpus.onnx import nodes
from corpus.onnx.arrays import DTYPES, from_array
from corpus.program import Call, Input, Program, Ref

# A larger `Constant` becomes an initialiser, so that its data is stored as a tensor.
_MOST_CONSTANT_BYTES = 1 << 16
_OPSET_OF_ALL_CONSTANTS = 21


@dataclass(frozen=True)
class Declared:
    """One input of the model. A dim is a size or a symbol; one with no name is `INPUT:AXIS`."""

    name: str
    dtype: torch.dtype
    dims: tuple[int | str, ...]


@dataclass(frozen=True)
class Unfed:
    """`program` holds the initialisers, and lacks an input for each of `declared`."""

    program: Program
    declared: tuple[Declared, ...]
    named: Mapping[str, Ref]  # each value, by the model's name for it

    def fed(self, bindings: Sequence[Sequence[torch.Tensor]]) -> Program:
        inputs = []
        for at, each in enumerate(self.declared):
            symbols = {axis: dim for axis, dim in enumerate(each.dims) if isinstance(dim, str)}
            values = tuple(binding[at] for binding in bindings[: None if symbols else 1])
            inputs.append(Input(f"x{at}", values, tuple(symbols), symbols=tuple(symbols.values())))
        return replace(self.program, inputs=(*inputs, *self.program.inputs))


def read_model(model: onnx.ModelProto) -> Unfed:
    """The model must have passed ONNX's checker. Its functions are inlined."""
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model)
        except Exception as error:
            raise InputError(
                f"the model's functions cannot be inlined ({summary(error)}). Export it without"
            ) from error
    graph = model.graph
    if graph.sparse_initializer:
        raise InputError("sparse initialisers are not read. Store them as dense ones")
    opsets = {"": 0}  # a model of other domains alone imports no standard opset
    opsets |= {"" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import}
    initialised = {each.name for each in graph.initializer}
    declared = tuple(_declared(each) for each in graph.input if each.name not in initialised)
    values = {each.name: Ref(f"x{at}") for at, each in enumerate(declared)}
    weights: list[Input] = []
    calls: list[Call] = []

    def add_weight(name: str, tensor: onnx.TensorProto) -> None:
        values[name] = Ref(f"w{len(weights)}")
        value = from_array(numpy_helper.to_array(tensor))
        weights.append(Input(values[name].name, (value,), role="buffer", origin=name))

    def add_call(node: onnx.NodeProto) -> None:
        if not node.op_type.isidentifier():
            raise InputError(f"the custom op {node.op_type!r} has no reference. Cut it out")
        call = nodes.to_call(node, f"v{len(calls)}", values, opsets)
        calls.append(replace(call, origin=node.name or next(filter(None, node.output), "")))
        pairs = zip(node.output, nodes.results(calls[-1]), strict=False)
        values.update({name: ref for name, ref in pairs if ref})

    for tensor in graph.initializer:
        if tensor.data_type in DTYPES:
            add_weight(tensor.name, tensor)
        else:
            opsets[""] = opsets[""] or _OPSET_OF_ALL_CONSTANTS
            add_call(helper.make_node("Constant", [], [tensor.name], value=tensor))
    for node in graph.node:
        is_large = node.op_type == "Constant" and node.ByteSize() > _MOST_CONSTANT_BYTES
        if is_large and node.attribute[0].t.data_type in DTYPES:
            add_weight(node.output[0], node.attribute[0].t)
        else:
            add_call(node)
    if not calls or not graph.output:
        raise InputError("the model computes nothing. Give one with a node and an output")
    for output in graph.output:
        _dtype(output, "output")
    outputs = tuple(values[each.name] for each in graph.output)
    return Unfed(Program(tuple(weights), tuple(calls), outputs), declared, values)


def _declared(value: onnx.ValueInfoProto) -> Declared:
    dims = tuple(
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else dim.dim_param or f"{value.name}:{axis}"
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
    )
    return Declared(value.name, _dtype(value, "input"), dims)


def _dtype(value: onnx.ValueInfoProto, place: str) -> torch.dtype:
    if (code := value.type.tensor_type.elem_type) not in DTYPES:
        raise InputError(
            f"the {place} {value.name!r} is not a tensor of bools, or of integers or floats of a "
            "usual width, which is all that is compared. Cut it off with onnx.utils.extract_model"
        )
    return DTYPES[code]
