"""FX passes with five faults, each behind four to six conditions on a chain of ops.

fuzz run --target benchmarks/yardstick/narrow.py:target --aim benchmarks/yardstick/narrow.py
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten
_ACTIVATIONS = (aten.tanh.default, aten.sigmoid.default)


def _is(node: Any, *ops: Any) -> bool:
    return isinstance(node, Node) and node.op == "call_function" and node.target in ops


def _value(node: Any) -> torch.Tensor:
    return node.meta["val"]


def _argument(node: Node, at: int, name: str, default: Any = None) -> Any:
    return node.args[at] if at < len(node.args) else node.kwargs.get(name, default)


def fold_scale_into_softmax(graph: Graph) -> None:
    """Takes a softmax to be blind to a scale, as it is to a shift."""
    for node in graph.nodes:
        if not _is(node, aten.softmax.int):
            continue
        scaled = node.args[0]
        if not _is(scaled, aten.mul.Tensor) or not isinstance(scaled.args[1], float):
            continue
        if not _is(scaled.args[0], aten.abs.default):
            continue
        if _value(node).ndim == 3 and node.args[1] == 1:
            node.replace_input_with(scaled, scaled.args[0])


def cancel_transposes(graph: Graph) -> None:
    """Forgets that the sum between them has an axis."""
    for outer in graph.nodes:
        if _is(outer, aten.transpose.int) and _is(middle := outer.args[0], aten.cumsum.default):
            inner: Any = middle.args[0]
            if _is(inner, aten.transpose.int) and inner.args[1:] == outer.args[1:]:
                is_private = len(middle.users) == 1
                if is_private and _value(middle).dtype == torch.float64:
                    middle.replace_input_with(inner, inner.args[0])
                    outer.replace_all_uses_with(middle)


def merge_clamps(graph: Graph) -> None:
    """Drops the inner bound, though the negation has turned it round."""
    for node in graph.find_nodes(op="call_function", target=aten.clamp_min.default):
        negated: Any = node.args[0]
        if (
            _is(negated, aten.neg.default)
            and _is(negated.args[0], aten.relu.default)
            and node.args[1] == -3
            and _value(node).dtype == torch.int32
        ):
            negated.replace_input_with(negated.args[0], negated.args[0].args[0])


def _is_gate(node: Node) -> bool:
    gate, other = node.args[:2]
    if not _is(gate, *_ACTIVATIONS):
        return False
    return gate.args[0] is other and _is(other, aten.add.Tensor)


def fuse_gate(graph: Graph) -> None:
    """The fused gate loses the `alpha` of its sum."""
    for node in graph.nodes:
        if _is(node, aten.mul.Tensor) and _is_gate(node):
            total: Any = node.args[1]
            if total.kwargs.get("alpha", 1) == 2:
                total.kwargs = {}


def split_mean(graph: Graph) -> None:
    """Leaves out the last element of a row that is no whole number of vectors."""
    for node in graph.nodes:
        if not _is(node, aten.mean.dim) or not _argument(node, 2, "keepdim", False):
            continue
        squared = node.args[0]
        if not (_is(squared, aten.pow.Tensor_Scalar) and squared.args[1] == 2):
            continue
        width = _value(squared).shape[-1] if _value(squared).ndim else 0
        if isinstance(width, int) and width > 16 and width % 8 == 1 and node.args[1] == [-1]:
            with graph.inserting_before(node):
                most = graph.call_function(aten.slice.Tensor, (squared, -1, 0, width - 1))
            node.replace_input_with(squared, most)


_PASSES = (fold_scale_into_softmax, cancel_transposes, merge_clamps, fuse_gate, split_mean)
FAULTS = [each.__name__ for each in _PASSES]


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    try:
        exported = torch.export.export(module, example_inputs, dynamic_shapes=dynamic_shapes)
    except Exception as error:
        raise NotImplementedError("it cannot be exported") from error
    traced = exported.module()
    for each in _PASSES:
        if only in ("", each.__name__):
            each(traced.graph)
    traced.recompile()
    return traced
