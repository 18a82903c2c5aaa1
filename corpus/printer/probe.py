"""Asks PyTorch which ATen call a piece of Python makes, without running that call.

This is the one place in the printer that uses `TorchDispatchMode`.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from corpus.program import Call


class _Stop(Exception):
    pass


class _FirstCall(TorchDispatchMode):
    seen: tuple[str, tuple[Any, ...], dict[str, Any]] | None = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen = self.seen or (str(func), tuple(args), kwargs or {})
        raise _Stop


def first_call(source: str, tensors: list[str], numbers: Mapping[str, Any]) -> Call | None:
    """The first ATen call of a statement, with its tensors given back by name."""
    # In inference mode a composite op reaches the mode whole, as it reaches `torch.export`.
    with torch.inference_mode(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        stand_ins = {name: torch.empty(2, 2, 2, 2) for name in tensors}
        scope = {"torch": torch, "F": torch.nn.functional, **stand_ins, **numbers}
        mode = _FirstCall()
        try:
            with mode:
                exec(source, scope)
        except Exception:
            pass  # either the stop above, or a spelling that PyTorch does not take
    if mode.seen is None:
        return None
    names = {id(tensor): name for name, tensor in stand_ins.items()}

    def plain(arg: Any) -> Any:
        if isinstance(arg, list | tuple):
            return tuple(plain(each) for each in arg)
        return names.get(id(arg), "?") if isinstance(arg, torch.Tensor) else arg

    op, args, kwargs = mode.seen
    return Call("", op, plain(args), {key: plain(arg) for key, arg in kwargs.items()})
