"""Runs a module in eager with every ATen call handed to a function first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# Their kernels call matrix products, which autocast narrows in eager. A dispatch mode turns it off.
_AUTOCAST_INSIDE = frozenset(["affine_grid_generator", "_trilinear", "linalg_pinv"])


@dataclass
class Op:
    """One ATen call, with its arguments by name."""

    function: Any
    name: str
    given: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name)

    @property
    def x(self) -> Any:
        return next(iter(self.given.values()), None)

    @property
    def writes(self) -> bool:
        return self.function._schema.is_mutable

    def run(self, /, **changes: Any) -> Any:
        given = {**self.given, **changes}
        declared = self.function._schema.arguments
        keywords = {each.name for each in declared if each.kwarg_only}
        args = [value for name, value in given.items() if name not in keywords]
        return self.function(*args, **{name: given[name] for name in keywords if name in given})

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Op:
        """With each float tensor among the arguments changed."""
        return Op(self.function, self.name, {k: floats(v, change) for k, v in self.given.items()})


def floats(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    if isinstance(value, tuple | list):
        return type(value)([floats(each, change) for each in value])
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return change(value) if is_float else value


def nodes_behind(result: Any) -> list[Any]:
    """The nodes of autograd's graph that lead to these outputs."""
    found: dict[Any, None] = {}
    waiting = [each.grad_fn for each in tree_leaves(result) if isinstance(each, torch.Tensor)]
    while waiting:
        if (node := waiting.pop()) is not None and node not in found:
            found[node] = None
            waiting += [other for other, _ in node.next_functions]
    return list(found)


def in_backward(result: Any, handle: Callable[[str, Op], Any]) -> Any:
    """Hand each ATen call of their backward pass to a function too, with its node's name."""
    for node in nodes_behind(result):
        if not hasattr(node, "variable"):
            mode = Intercept(partial(handle, node.name()))
            node.register_prehook(lambda _, mode=mode: mode.__enter__() and None)
            node.register_hook(lambda *_, mode=mode: mode.__exit__(None, None, None))
    return result


class Intercept(TorchDispatchMode):
    def __init__(self, handle: Callable[[Op], Any]) -> None:
        super().__init__()
        self.handle = handle

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # it would import Dynamo, which takes longer than a thousand cases

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            func.overloadpacket.__name__ in _AUTOCAST_INSIDE
            and torch._C._current_graph_task_id() < 0
        ):
            torch.autocast_increment_nesting()
            under_autocast = torch.autocast_decrement_nesting() > 0
            with torch.autocast("cpu", torch.get_autocast_dtype("cpu"), under_autocast):
                return func(*args, **(kwargs or {}))
        given = {}
        for at, each in enumerate(func._schema.arguments):
            if at < len(args):
                given[each.name] = args[at]
            elif kwargs and each.name in kwargs:
                given[each.name] = kwargs[each.name]
            elif not each.kwarg_only:
                given[each.name] = each.default_value
        return self.handle(Op(func, func.overloadpacket.__name__, given))
