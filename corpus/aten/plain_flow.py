"""PyTorch's control-flow operators as the plain Python that defines them.

In eager they start Dynamo, which is slow, and which hides their bodies from a tape.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

import torch
from torch.utils import _pytree as pytree

Body = Callable[..., Any]


def _cond(pred: Any, true_fn: Body, false_fn: Body, operands: Sequence[Any] = ()) -> Any:
    return (true_fn if pred else false_fn)(*operands)


def _while_loop(cond_fn: Body, body_fn: Body, carried_inputs: Sequence[Any]) -> Any:
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return tuple(carried_inputs)


def _scan(combine_fn: Body, init: Any, xs: Any, *, dim: int = 0, reverse: bool = False) -> Any:
    steps, results = range(pytree.tree_leaves(xs)[0].shape[dim]), {}
    for at in reversed(steps) if reverse else steps:
        init, results[at] = combine_fn(init, pytree.tree_map(lambda x: x.select(dim, at), xs))  # noqa: B023
    return init, pytree.tree_map(lambda *ys: torch.stack(ys), *(results[at] for at in steps))


@contextmanager
def plain_control_flow() -> Iterator[None]:
    with ExitStack() as stack:
        for name, plain in {"cond": _cond, "while_loop": _while_loop, "scan": _scan}.items():
            package = "torch._higher_order_ops"
            for owner in (import_module(f"{package}.{name}"), import_module(package), torch):
                if callable(getattr(owner, name, None)):
                    stack.enter_context(patch.object(owner, name, plain))
        yield
