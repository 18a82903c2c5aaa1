"""A compiler of ONNX with a second set of faults.

fuzz run --target onnx:benchmarks/yardstick/onnx_importer.py:target
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto
from onnx_graph import Graph, attribute, become, compile_with, set_attribute

FAULTS = """keepdims_always_on elu_alpha_dropped cumsum_reverse_dropped argmax_takes_the_first
    trilu_always_upper depth_to_space_mode_dropped pool_ceil_mode_dropped clip_loses_its_maximum
    flatten_refuses_negative_axes reciprocals_cancel_with_sqrt relu_after_max_dropped
    topk_always_largest""".split()  # noqa: SIM905


def _import(on: set[str], graph: Graph, node: NodeProto) -> None:
    op = node.op_type
    if op.startswith("Reduce") and "keepdims_always_on" in on:
        set_attribute(node, "keepdims", None)
    elif op in ("Elu", "Celu") and "elu_alpha_dropped" in on:
        set_attribute(node, "alpha", None)
    elif op == "CumSum" and "cumsum_reverse_dropped" in on:
        set_attribute(node, "reverse", None)
    elif op in ("ArgMax", "ArgMin") and "argmax_takes_the_first" in on:
        set_attribute(node, "select_last_index", None)
    elif op == "Trilu" and "trilu_always_upper" in on:
        set_attribute(node, "upper", None)
    elif op == "DepthToSpace" and "depth_to_space_mode_dropped" in on:
        set_attribute(node, "mode", None)
    elif op.endswith("Pool") and "pool_ceil_mode_dropped" in on:
        set_attribute(node, "ceil_mode", None)
    elif op == "Clip" and "clip_loses_its_maximum" in on:
        del node.input[2:]
    elif op == "TopK" and "topk_always_largest" in on:
        set_attribute(node, "largest", None)
    elif op == "Flatten" and "flatten_refuses_negative_axes" in on:  # noqa: SIM102
        if (axis := attribute(node, "axis") or 0) < 0:
            raise IndexError(f"axis {axis} of {node.name} is out of range")


def _optimise(on: set[str], graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Reciprocal" and "reciprocals_cancel_with_sqrt" in on:  # noqa: SIM102
        if root := graph.maker(node.input[0], "Sqrt"):
            become(node, "Reciprocal", root.input)
    if node.op_type == "Relu" and "relu_after_max_dropped" in on:
        first = graph.maker(node.input[0], "Max", "MaxPool", "ReduceMax", "Add")
        if first and graph.dtype(node.input[0]) == np.float32:
            become(node, "Identity", node.input)


def target(model: onnx.ModelProto, only: str | None = None) -> Callable[..., Any]:
    on = set(FAULTS if only is None else only.split("+"))
    return compile_with(model, [partial(_import, on), partial(_optimise, on)])
