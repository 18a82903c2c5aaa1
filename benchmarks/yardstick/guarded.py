"""Five more narrow faults, in passes that are written otherwise: on core ATen, and from the front.

fuzz run --target benchmarks/yardstick/guarded.py:target --aim benchmarks/yardstick/guarded.py
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.proxy_tensor import make_fx

_SMALL_INTEGERS = {torch.int8, torch.int16}
_TILE = 12


def _name(node: Any) -> str:
    return getattr(getattr(getattr(node, "target", None), "overloadpacket", None), "__name__", "")


def _only_user(node: Node, name: str) -> Node | None:
    if len(node.users) != 1:
        return None
    (user,) = node.users
    return user if _name(user) == name else None


def drop_second_flip(graph: Graph) -> None:
    """A roll between two flips goes the other way."""
    for first in graph.nodes:
        if _name(first) != "flip":
            continue
        rolled = _only_user(first, "roll")
        if rolled is None:
            continue
        second = _only_user(rolled, "flip")
        if second is not None and first.args[1] == second.args[1] and rolled.args[1] == [2]:
            rolled.replace_input_with(first, first.args[0])
            second.replace_all_uses_with(rolled)


def narrow_accumulator(graph: Graph) -> None:
    """Sums the product in its own dtype."""
    for node in graph.nodes:
        if _name(node) == "sum" and _name(product := node.args[0]) == "mul":
            value = product.meta["val"]
            if value.dtype in _SMALL_INTEGERS and value.dim() == 2 and value.shape[0] == _TILE:
                node.kwargs = {"dtype": value.dtype}


def log_of_exp(graph: Graph) -> None:
    """Takes the leaky ReLU between them for a plain one."""
    for node in graph.nodes:
        if _name(node) != "log1p":
            continue
        middle: Any = node.args[0]
        if _name(middle) != "leaky_relu" or middle.args[1:] != (0.25,):
            continue
        if _name(middle.args[0]) == "expm1" and node.meta["val"].dtype is torch.bfloat16:
            middle.target, middle.args = torch.ops.aten.relu.default, middle.args[:1]


def concatenate_once(graph: Graph) -> None:
    """Mixes up the first two of three pieces."""
    for node in graph.nodes:
        if _name(node) == "cat" and len(pieces := node.args[0]) == 3:
            is_mixed = _name(pieces[0]) == "sin" and _name(pieces[1]) == "cos"
            if is_mixed and pieces[0].args[0] is pieces[1].args[0]:
                node.args = ([pieces[1], pieces[0], pieces[2]], *node.args[1:])


def select_by_comparison(graph: Graph) -> None:
    """Moves the threshold to zero."""
    for node in graph.nodes:
        if _name(node) != "where":
            continue
        condition, chosen = node.args[0], node.args[1]
        if _name(condition) != "gt" or _name(chosen) != "neg":
            continue
        if condition.args[1] == 0.5 and node.meta["val"].ndim >= 4:
            condition.args = (condition.args[0], 0.0)


_PASSES = (drop_second_flip, narrow_accumulator, log_of_exp, concatenate_once, select_by_comparison)
FAULTS = [each.__name__ for each in _PASSES]


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    def compiled(*inputs: Any) -> Any:
        try:
            traced = make_fx(module)(*(each.clone() for each in inputs))
        except RuntimeError as error:
            raise NotImplementedError("it cannot be traced") from error
        for each in _PASSES:
            if only in ("", each.__name__):
                each(traced.graph)
        traced.recompile()
        return traced(*inputs)

    return compiled
