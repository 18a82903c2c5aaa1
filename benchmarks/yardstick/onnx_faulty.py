"""A compiler of ONNX with planted faults, of the kinds that importers and optimisers have.

    fuzz run --target onnx:benchmarks/yardstick/onnx_faulty.py:target
    fuzz run --target onnx:benchmarks/yardstick/onnx_faulty.py:target,only=casts_cancel

A fault sees each node in turn, and may change it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto
from onnx_graph import Fault, Graph, attribute, become, compile_with, set_attribute

FAULTS: dict[str, Fault] = {}


def fault(function: Fault) -> Fault:
    FAULTS[function.__name__] = function
    return function


# The importer


@fault
def slice_ends_cut_to_int32(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Slice" and (ends := graph.constant(node, 2)) is not None:
        node.input[2] = graph.new(ends.astype(np.int32).astype(ends.dtype))


@fault
def old_softmax_has_the_new_meaning(graph: Graph, node: NodeProto) -> None:
    if node.op_type in ("Softmax", "LogSoftmax") and graph.opset < 13:
        set_attribute(node, "axis", -1)


@fault
def gemm_ignores_beta(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Gemm":
        set_attribute(node, "beta", None)


@fault
def same_lower_pads_at_the_end(graph: Graph, node: NodeProto) -> None:
    if attribute(node, "auto_pad") == b"SAME_LOWER":
        set_attribute(node, "auto_pad", "SAME_UPPER")


@fault
def negative_unsqueeze_axes_count_from_the_input(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Unsqueeze" and (axes := graph.constant(node, 1)) is not None:
        rank = len(graph.shape(node.input[0]) or ())
        if len(axes) == 1 and -rank <= axes[0] < 0:
            node.input[1] = graph.new(axes + rank)


@fault
def reshape_does_not_know_zero(graph: Graph, node: NodeProto) -> None:
    shape = graph.constant(node, 1) if node.op_type == "Reshape" else None
    if shape is not None and 0 in shape and -1 in shape:
        raise ZeroDivisionError("integer division by zero, while inferring a size")


@fault
def loop_runs_at_least_once(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Loop" and (trips := graph.constant(node, 0)) is not None:
        node.input[0] = graph.new(np.array(max(trips, 1), np.int64))


@fault
def dequantise_along_axis_one(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "DequantizeLinear":
        set_attribute(node, "axis", None)


# The optimiser


@fault
def transposes_compose_backwards(graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Transpose" and (first := graph.maker(node.input[0], "Transpose")):
        inner, outer = attribute(first, "perm"), attribute(node, "perm")
        if inner and outer:
            become(node, "Transpose", first.input, perm=[outer[axis] for axis in inner])


@fault
def casts_cancel(graph: Graph, node: NodeProto) -> None:
    first = graph.maker(node.input[0], "Cast") if node.op_type == "Cast" else None
    if first and graph.dtype(first.input[0]) == graph.dtype(node.output[0]):
        become(node, "Identity", first.input)


@fault
def times_one_forgets_to_broadcast(graph: Graph, node: NodeProto) -> None:
    factor = graph.constant(node, 1) if node.op_type == "Mul" else None
    if factor is not None and factor.size and (factor == 1).all():
        become(node, "Identity", node.input[:1])


@fault
def zero_minus_x_is_x(graph: Graph, node: NodeProto) -> None:
    first = graph.constant(node, 0) if node.op_type == "Sub" else None
    if first is not None and first.shape == () and first == 0:
        become(node, "Identity", node.input[1:])


@fault
def batch_norm_folds_with_the_default_epsilon(graph: Graph, node: NodeProto) -> None:
    conv = graph.maker(node.input[0], "Conv") if node.op_type == "BatchNormalization" else None
    if conv and graph.constant(conv, 1) is not None and graph.constant(node, 4) is not None:
        set_attribute(node, "epsilon", None)


@fault
def any_pad_merges_into_conv(graph: Graph, node: NodeProto) -> None:
    """Only one with zeros may."""
    if node.op_type == "Conv" and (pad := graph.maker(node.input[0], "Pad")):
        del pad.input[2:3]
        pad.input.insert(2, "")
        set_attribute(pad, "mode", None)


@fault
def common_nodes_are_found_without_their_attributes(graph: Graph, node: NodeProto) -> None:
    for earlier in graph.model.graph.node:
        if earlier.output == node.output:
            return
        is_alike = (earlier.op_type, earlier.input) == (node.op_type, node.input)
        if is_alike and node.input and len(node.output) == 1 and node.op_type != "If":
            ends = earlier.output[0], node.output[0]
            if len({(graph.shape(each), graph.dtype(each)) for each in ends}) == 1:
                become(node, "Identity", ends[:1])
                return


def target(model: onnx.ModelProto, only: str | None = None) -> Callable[..., Any]:
    """`only` names the faults that are on, joined by +, or is `none`."""
    names = FAULTS if only is None else [name for name in only.split("+") if name != "none"]
    return compile_with(model, [FAULTS[name] for name in names])
