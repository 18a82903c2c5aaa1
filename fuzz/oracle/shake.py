"""Eager with far larger errors than any compiler's, for a run that has no envelope.

It needs no recording and no float64, so it works where those fail or take too long. It can only
show that a result is plainly wrong, and never that one is right.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch._ops import HigherOrderOperator
from torch.utils._python_dispatch import TorchDispatchMode

from corpus.intake.watch import swapped
from corpus.program import Call
from corpus.program.eager import execute, tensors_in
from corpus.program.facts import Rounding, plain_name
from corpus.program.schema import rounding_of
from corpus.tensors import is_plain, real, unexpanded
from fuzz.oracle.allowance import WIDE, eps, is_half, largest
from fuzz.oracle.band import ULPS
from fuzz.oracle.noise import HALF_PROBE_ULPS, PROBE_ULPS
from fuzz.oracle.record import shares_memory
from fuzz.oracle.undefined import undefined_in

RUNS = 4
_PLAINLY = 3.0  # times the furthest that a shaken run is from eager
_STEADY = 0.25  # of the largest element. A result that moves more follows no rule
_CLOCKS = ("time", "perf_counter", "process_time")


def plainly_wrong(expected: Tensor, actual: Tensor, shaken: Sequence[Tensor]) -> float | None:
    """If `actual` is far outside all that the shaken runs gave, how far from eager those lie."""
    if not shaken or any(each.shape != expected.shape for each in (actual, *shaken)):
        return None
    finite = expected.isfinite()
    if any((each.isfinite() != finite).any() for each in shaken):
        return None
    if not expected.is_floating_point():
        is_steady = all(torch.equal(each.to(expected.dtype), expected) for each in shaken)
        return 0.0 if is_steady and not torch.equal(expected, actual) else None
    wide = expected.to(WIDE)
    size = largest(wide)
    moved = max(largest(each - wide) for each in shaken) + ULPS * eps(expected.dtype) * size
    is_lost = (finite & ~actual.isfinite()).sum() > finite.sum() / 2
    is_far = largest(actual.to(WIDE) - wide) > _PLAINLY * moved + torch.finfo(expected.dtype).tiny
    return moved if moved <= _STEADY * size and (is_far or is_lost) else None


class Shake(TorchDispatchMode):
    """Like a tape, it acts on the calls that are made `within` it, and on backward passes.

    An odd run mirrors the one before, so that one of the two crosses any step that lies near.
    """

    supports_higher_order_operators = True

    def __init__(self, run: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(run // 2)
        self._sign, self._inside = -1 if run % 2 else 1, False
        self.is_open = False  # it has met a result that has no single right answer

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    @contextmanager
    def within(self) -> Iterator[None]:
        """The clocks race too, so that a time that is printed is not taken for a result."""
        before, self._inside, ticks = self._inside, True, itertools.count()
        with ExitStack() as stack:
            for name in _CLOCKS:
                racing = lambda read=getattr(time, name): read() + 100 * next(ticks)  # noqa: B008, E731
                stack.enter_context(swapped(time, name, racing))
            stack.callback(setattr, self, "_inside", before)
            yield

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented
        result = func(*args, **kwargs or {})
        if self._inside or torch._C._current_graph_task_id() != -1:
            self.is_open |= isinstance(func, HigherOrderOperator)
            if not isinstance(func, HigherOrderOperator):
                self._shake(Call("y", str(func)), args, kwargs or {}, result)
        return result

    def step(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """For a program whose calls do not go through PyTorch."""
        self._shake(call, args, kwargs, result := execute(call, args, kwargs))
        return result

    def _shake(self, call: Call, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        results, kind = tensors_in(result), rounding_of(call)
        if "empty" in call.operator:
            return
        if all(each.is_cpu for each in results):
            self.is_open |= bool(undefined_in(call, tuple(args), kwargs, results, {}))
        if kind in (Rounding.MOVES, Rounding.EXACT):
            return
        # A term may be a product that is fused into the sum, and so is not rounded.
        is_sum = plain_name(call.operator).lower() in ("add", "sub", "rsub")
        terms = [t for t in tensors_in(args) if is_sum and is_plain(t) and t.is_floating_point()]
        for tensor in results:
            is_view = tensor is not next(iter(args), None) and shares_memory(
                tensor, tensors_in(args)
            )
            if (
                is_plain(tensor)
                and not is_view
                and (tensor.is_floating_point() or tensor.is_complex())
            ):
                self._disturb(real(tensor)[unexpanded(tensor)], kind, terms)

    def _disturb(self, tensor: Tensor, kind: Rounding, terms: list[Tensor]) -> None:
        size = tensor.to(WIDE).abs().nan_to_num(0, 0, 0)
        for term in (each for each in terms if each.shape == tensor.shape):
            size = size + term.abs().nan_to_num(0, 0, 0)
        if kind is not Rounding.BASIC and kind is not Rounding.RELATIVE:
            size = size + (1 if kind is Rounding.ABSOLUTE else size.mean())
        ulps = HALF_PROBE_ULPS if is_half(tensor.dtype) else PROBE_ULPS
        errors = torch.empty(tensor.shape, device="cpu").uniform_(-1, 1, generator=self._generator)
        tensor.copy_(
            tensor + errors.to(tensor.device) * size * (ulps * eps(tensor.dtype) * self._sign)
        )
