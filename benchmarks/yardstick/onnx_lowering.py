"""A compiler of ONNX with a third set of faults. No rule of triage was tuned on them.

fuzz run --target onnx:benchmarks/yardstick/onnx_lowering.py:target
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto
from onnx_graph import Graph, attribute, become, compile_with, set_attribute

FAULTS = """softmax_on_the_last_axis gemm_beta_dropped conv_dilations_dropped pad_always_constant
    norm_epsilon_dropped scatter_reduction_dropped mod_always_floored gelu_always_exact
    round_is_floor_in_half concat_refuses_three_operands abs_of_neg_is_neg
    two_transposes_cancel""".split()  # noqa: SIM905


def _lower(on: set[str], graph: Graph, node: NodeProto) -> None:
    op = node.op_type
    if op.endswith("max") and "softmax_on_the_last_axis" in on:
        set_attribute(node, "axis", -1)
    elif op == "Gemm" and "gemm_beta_dropped" in on:
        set_attribute(node, "beta", None)
    elif op.startswith("Conv") and "conv_dilations_dropped" in on:
        set_attribute(node, "dilations", None)
    elif op == "Pad" and "pad_always_constant" in on:
        set_attribute(node, "mode", None)
    elif op.endswith("Normalization") and "norm_epsilon_dropped" in on:
        set_attribute(node, "epsilon", None)
    elif op.startswith("Scatter") and "scatter_reduction_dropped" in on:
        set_attribute(node, "reduction", None)
    elif op == "Mod" and "mod_always_floored" in on:
        if np.issubdtype(graph.dtype(node.input[0]) or np.float32, np.integer):
            set_attribute(node, "fmod", None)
    elif op == "Gelu" and "gelu_always_exact" in on:
        set_attribute(node, "approximate", None)
    elif op == "Round" and "round_is_floor_in_half" in on:
        if graph.dtype(node.input[0]) == np.float16:
            become(node, "Floor", node.input)
    elif op == "Concat" and len(node.input) == 3 and "concat_refuses_three_operands" in on:
        raise AssertionError(f"{node.name} has an odd operand left over")


def _simplify(on: set[str], graph: Graph, node: NodeProto) -> None:
    if node.op_type == "Abs" and "abs_of_neg_is_neg" in on and graph.maker(node.input[0], "Neg"):
        become(node, "Identity", node.input)
    if node.op_type == "Transpose" and "two_transposes_cancel" in on:
        first = graph.maker(node.input[0], "Transpose")
        if first and attribute(first, "perm") and attribute(node, "perm"):
            become(node, "Identity", first.input)


def target(model: onnx.ModelProto, only: str | None = None) -> Callable[..., Any]:
    on = set(FAULTS if only is None else only.split("+"))
    return compile_with(model, [partial(_lower, on), partial(_simplify, on)])
