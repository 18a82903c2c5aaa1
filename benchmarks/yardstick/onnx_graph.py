"""A small ONNX compiler for faults to be planted in: it rewrites nodes, and then runs them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort


class Graph:
    """A copy of a model, with what an importer knows of its values."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = onnx.shape_inference.infer_shapes(model)
        graph = self.model.graph
        self.opset = next(each.version for each in model.opset_import if not each.domain)
        self.outputs = {each.name for each in graph.output}
        self._types = {
            each.name: each.type.tensor_type
            for each in (*graph.input, *graph.value_info, *graph.output)
        }
        self._constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                self._constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)

    def maker(self, name: str, *op_types: str) -> NodeProto | None:
        found = (node for node in self.model.graph.node if name in node.output)
        return next((node for node in found if node.op_type in op_types), None)

    def constant(self, node: NodeProto, at: int) -> np.ndarray | None:
        return self._constants.get(node.input[at]) if at < len(node.input) else None

    def dtype(self, name: str) -> np.dtype | None:
        if name in self._constants:
            return self._constants[name].dtype
        code = self._types[name].elem_type if name in self._types else 0
        return helper.tensor_dtype_to_np_dtype(code) if code else None

    def shape(self, name: str) -> tuple[int | None, ...] | None:
        if name in self._constants:
            return self._constants[name].shape
        if name not in self._types or not self._types[name].HasField("shape"):
            return None
        dims = self._types[name].shape.dim
        return tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in dims)

    def new(self, array: np.ndarray) -> str:
        name = f"made{len(self._constants)}"
        self._constants[name] = array
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name


Fault = Callable[[Graph, NodeProto], None]


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    found = (helper.get_attribute_value(each) for each in node.attribute if each.name == name)
    return next(found, default)


def set_attribute(node: NodeProto, name: str, value: Any) -> None:
    """None removes it."""
    kept = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend(kept + ([] if value is None else [helper.make_attribute(name, value)]))


def become(node: NodeProto, op_type: str, inputs: Iterable[str], **attributes: Any) -> None:
    node.CopyFrom(helper.make_node(op_type, [*inputs], [*node.output], node.name, **attributes))


def compile_with(model: onnx.ModelProto, faults: Iterable[Fault]) -> Callable[..., Any]:
    graph = Graph(model)
    for fault in faults:
        for node in graph.model.graph.node:
            fault(graph, node)
    del graph.model.graph.value_info[:]
    for output in graph.model.graph.output:  # a fault may have changed it
        output.ClearField("type")
    settings = ort.SessionOptions()
    settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    session = _refusing(lambda: ort.InferenceSession(graph.model.SerializeToString(), settings))
    if any("bfloat16" in each.type for each in (*session.get_inputs(), *session.get_outputs())):
        raise NotImplementedError("bfloat16")
    return lambda inputs: _refusing(lambda: session.run(None, inputs))


def _refusing(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except Exception as error:
        signs = ("NOT_IMPLEMENTED", "*guarantees* support", "not support", "Unsupported model IR")
        if any(sign in str(error) for sign in signs):
            raise NotImplementedError(str(error)) from None
        raise
