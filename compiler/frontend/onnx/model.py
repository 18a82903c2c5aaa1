"""Walks an ONNX model. An operator that has no rule is expanded from the standard's definition."""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import onnx
import torch

from compiler.errors import ShapeError, UnsupportedError
from compiler.frontend.onnx import control, elementwise, layers, reductions, resize, shapes  # noqa: F401
from compiler.frontend.onnx.known import Known
from compiler.frontend.onnx.node import DTYPES, RULES, Node, constant, dtype_of
from compiler.frontend.signature import Imported, declare_input
from compiler.ir.assumptions import Assumptions, assuming
from compiler.ir.effects import recording_effects
from compiler.ir.graph import Graph
from compiler.ir.value import Value, full
from compiler.runtime.tensors import TORCH_DTYPES

_OLDEST_OPSET = 7  # Before it, broadcasting followed other rules.
_CODES = {dtype: code for code, dtype in DTYPES.items()}

Scope = MutableMapping[str, Any]


def _fed(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    initialized = {tensor.name for tensor in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in initialized]


def dynamic_dims(model: onnx.ModelProto, examples: Sequence[Any]) -> list[set[int]]:
    """Checks the examples against the model's inputs, and finds the dims it leaves open."""
    fed = _fed(model)
    if len(fed) != len(examples):
        raise ShapeError(f"the model takes {len(fed)} inputs, not {len(examples)}")
    dynamic = []
    for each, example in zip(fed, examples, strict=True):
        if not each.type.HasField("tensor_type"):
            raise UnsupportedError(f"the input {each.name}, which is not a tensor")
        declared = each.type.tensor_type
        dtype = dtype_of(declared.elem_type)
        if not isinstance(example, torch.Tensor) or TORCH_DTYPES[dtype] != example.dtype:
            raise ShapeError(f"the input {each.name} must be a torch tensor of {dtype}")
        dims = [d.dim_value if d.HasField("dim_value") else None for d in declared.shape.dim]
        if not declared.HasField("shape"):
            dims = [None] * example.ndim
        pairs = zip(dims, example.shape, strict=False)
        if len(dims) != example.ndim or any(a not in (None, b) for a, b in pairs):
            raise ShapeError(f"the input {each.name} has shape {list(example.shape)}, not {dims}")
        dynamic.append({dim for dim, size in enumerate(dims) if size is None})
    return dynamic


def _opsets(proto: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {each.domain.removeprefix("ai.onnx"): each.version for each in proto.opset_import}


def _decoded(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value


class _Walker:
    def __init__(self, model: onnx.ModelProto, known: Known) -> None:
        self.functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self.known = known

    def run_graph(
        self, graph: onnx.GraphProto, scope: Scope, opsets: Mapping[str, int], bound: Scope
    ) -> list[Any]:
        for tensor in graph.initializer:
            scope[tensor.name] = constant(tensor)
        self._run_nodes(graph.node, scope, opsets, bound)
        return [scope[each.name] for each in graph.output]

    def _run_nodes(
        self, nodes: Sequence[onnx.NodeProto], scope: Scope, opsets: Mapping[str, int], bound: Scope
    ) -> None:
        """`bound` holds the attributes of the function call that these nodes are the body of."""
        for node in nodes:
            try:
                results = self._run_node(node, scope, opsets, bound)
            except (UnsupportedError, ShapeError) as error:
                raise type(error)(f"onnx.{node.op_type}: {error}") from None
            results = results if isinstance(results, tuple) else (results,)
            if any(node.output[len(results) :]):
                raise UnsupportedError(f"onnx.{node.op_type}: its output {len(results)}")
            scope.update(zip(node.output, map(self._folded, results), strict=False))

    def _folded(self, result: Any) -> Any:
        """Arithmetic on sizes stays out of the kernels."""
        if isinstance(result, Value) and result.numel == 1 and result.dtype.is_signed:
            element = self.known.single(result)
            return result if element is None else full(result.shape, element, result.dtype)
        return result

    def _run_node(
        self, node: onnx.NodeProto, scope: Scope, opsets: Mapping[str, int], bound: Scope
    ) -> Any:
        inputs = [scope[name] if name else None for name in node.input]
        attributes = {
            each.name: bound[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in bound
        }
        domain = node.domain.removeprefix("ai.onnx")
        if function := self.functions.get((node.domain, node.op_type, node.overload)):
            return self._call(function, inputs, attributes, opsets)
        if domain or node.op_type not in RULES:
            function, defaults = self._definition(node, inputs, attributes, opsets.get(domain, 1))
            return self._call(function, inputs, defaults | attributes, opsets)
        if opsets[""] < _OLDEST_OPSET and "broadcast" in attributes:
            raise UnsupportedError(f"the broadcasting of opset {opsets['']}")

        def run_subgraph(graph: onnx.GraphProto, given: Sequence[Any]) -> list[Any]:
            own = dict(zip((each.name for each in graph.input), given, strict=True))
            return self.run_graph(graph, ChainMap(own, scope), opsets, bound)

        decoded = {name: _decoded(attribute) for name, attribute in attributes.items()}
        context = Node(decoded, opsets[""], len(node.output), self.known, run_subgraph)
        return RULES[node.op_type](context, *inputs)

    def _definition(
        self, node: onnx.NodeProto, inputs: Sequence[Any], attributes: Scope, opset: int
    ) -> tuple[onnx.FunctionProto, dict[str, Any]]:
        """The standard's own body for an operator, and the defaults of its attributes."""
        try:
            schema: Any = onnx.defs.get_schema(node.op_type, opset, node.domain)
        except onnx.defs.SchemaError:
            raise UnsupportedError("the compiler has no rule for it") from None
        defaults = {
            k: a.default_value for k, a in schema.attributes.items() if a.default_value.type
        }
        if versions := [v for v in schema.function_opset_versions if v <= opset]:
            body = schema.get_function_with_opset_version(max(versions))
        elif versions := [
            v for v in schema.context_dependent_function_opset_versions if v <= opset
        ]:
            call = onnx.helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
            for name, attribute in attributes.items():
                call.attribute.append(attribute)
                call.attribute[-1].name = name
            types = [_type_proto(x).SerializeToString() for x in inputs]
            body = schema.get_context_dependent_function_with_opset_version(
                max(versions), call.SerializeToString(), types
            )
        else:
            raise UnsupportedError("the compiler has no rule for it")
        return onnx.FunctionProto.FromString(body), defaults

    def _call(
        self,
        function: onnx.FunctionProto,
        inputs: Sequence[Any],
        attributes: Scope,
        opsets: Mapping[str, int],
    ) -> tuple[Any, ...]:
        scope: dict[str, Any] = dict.fromkeys(function.input)
        scope.update(zip(function.input, inputs, strict=False))
        bound = {each.name: each for each in function.attribute_proto} | dict(attributes)
        self._run_nodes(function.node, scope, {**opsets, **_opsets(function)}, bound)
        return tuple(scope.get(name) for name in function.output)


def _type_proto(x: Any) -> onnx.TypeProto:
    if not isinstance(x, Value):
        return onnx.TypeProto()
    shape = [size if isinstance(size, int) else None for size in x.shape]
    return onnx.helper.make_tensor_type_proto(_CODES[x.dtype], shape)


def import_onnx(model: onnx.ModelProto, inputs: Sequence[Any]) -> Imported:
    """The compiled function returns a tuple of the model's outputs."""
    names, dynamic = [each.name for each in _fed(model)], dynamic_dims(model, inputs)
    known = Known(inputs)
    with assuming(Assumptions()) as assumptions, recording_effects() as effects:
        declared = tuple(map(declare_input, range(len(names)), names, inputs, dynamic))
        scope = dict(zip(names, declared, strict=True))
        outputs = _Walker(model, known).run_graph(model.graph, scope, _opsets(model), {})
    if not all(isinstance(output, Value) for output in outputs):
        raise UnsupportedError("an output that is not a tensor")
    graph = Graph(tuple(outputs), tuple(effects), (), assumptions.examples)
    pinned = known.pinned

    def agrees(inputs: Sequence[Any]) -> bool:
        return all(inputs[position].tolist() == data for position, data in pinned.items())

    return Imported(graph, declared, assumptions, lambda _, results, __: tuple(results), agrees)
