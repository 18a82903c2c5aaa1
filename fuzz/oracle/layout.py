"""Which results share memory, and whether they are contiguous where PyTorch promises that."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from corpus.program.eager import tensors_in
from corpus.program.facts import facts
from corpus.tensors import is_plain
from fuzz.oracle.observations import BUFFER, LAYOUT, OUTPUT, Name, Observations
from fuzz.oracle.verdict import MEMORY, STRIDES, Difference

EARLIER = "earlier output"  # of the call before
# Whether these copy depends on strides or on nothing that is documented.
_MAY_COPY = frozenset(
    """reshape reshape_as flatten unflatten ravel contiguous to type cpu cuda float double half
    bfloat16 long int bool as_tensor asarray resolve_conj resolve_neg positive dropout1d dropout2d
    dropout3d interpolate pad""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Layout:
    shares: frozenset[tuple[str, str]]  # the place and the label of each tensor that it overlaps
    is_contiguous: bool
    # These two are only known in a run under `Promises`.
    must_be_contiguous: bool = False
    may_be_a_copy: bool = False


class Promises(TorchFunctionMode):
    """Notes which tensors were asked to be contiguous, and which may be a view or a copy."""

    is_open = False

    def __init__(self) -> None:
        super().__init__()
        self.contiguous: list[Tensor] = []
        self.loose: list[Tensor] = []

    def within(self) -> AbstractContextManager[None]:
        return nullcontext()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        name = getattr(func, "__name__", "").partition(".")[0]
        default = torch.contiguous_format if name == "contiguous" else None
        asked = (kwargs or {}).get("memory_format", default)
        if asked == torch.contiguous_format and name != "to":  # `to` may give its operand back
            self.contiguous += filter(_has_memory, tensors_in(result))
        if name in _MAY_COPY or facts(f"aten.{name}").may_view:
            self.loose += filter(_has_memory, tensors_in((result, *args[:1])))
        return result


def _has_memory(value: Any) -> bool:
    is_own = (
        isinstance(value, Tensor) and type(value).__torch_dispatch__ is Tensor.__torch_dispatch__
    )
    is_own = is_own and not torch._C._functorch.is_functorch_wrapped_tensor(value)
    return is_own and is_plain(value) and value.numel() > 0


def _span(tensor: Tensor) -> range:
    reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return range(start := tensor.data_ptr(), start + (reach + 1) * tensor.element_size())


def _overlap(left: range, right: range) -> bool:
    return left.start < right.stop and right.start < left.stop


def layouts(seen: Observations, mode: object = None) -> Observations:
    """One for each output. The other tensors in `seen` are what the caller holds beside them."""
    with torch._C.DisableTorchFunction():
        spans = {name: _span(each) for name, each in seen.items() if _has_memory(each)}
        found: Observations = {}
        for name, span in (each for each in spans.items() if each[0].place == OUTPUT):
            others = (n[:2] for n, other in spans.items() if n != name and _overlap(span, other))
            layout = Layout(frozenset(others), seen[name].is_contiguous())
            if isinstance(mode, Promises):
                storage = seen[name].untyped_storage().data_ptr()
                layout = replace(
                    layout,
                    must_be_contiguous=any(each.is_set_to(seen[name]) for each in mode.contiguous),
                    may_be_a_copy=any(
                        t.untyped_storage().data_ptr() == storage for t in mode.loose
                    ),
                )
            found[name._replace(place=LAYOUT)] = layout
    return found


def layout_difference(
    expected: Layout, actual: Layout, promised: Callable[[], Layout], keeps_views: bool
) -> Difference | None:
    """A result may never overlap the caller's own tensors, unless eager's does.

    To copy where eager gives a view is only wrong of a target that `keeps_views`.
    """
    added, lost = sorted(actual.shares - expected.shares), sorted(expected.shares - actual.shares)
    is_weight = any(place == BUFFER for place, _ in expected.shares)  # it may be made a constant
    for other in added:
        is_own = other[0] not in (OUTPUT, EARLIER)
        if is_own or not (is_weight or promised().may_be_a_copy):
            return Difference(MEMORY, OUTPUT, 0, "not shared", _shared(other), other=other)
    lost = [each for each in lost if each[0] != EARLIER]
    if lost and keeps_views and not is_weight and not promised().may_be_a_copy:
        return Difference(MEMORY, OUTPUT, 0, _shared(lost[0]), "not shared", other=lost[0])
    if expected.is_contiguous and not actual.is_contiguous and promised().must_be_contiguous:
        return Difference(STRIDES, OUTPUT, 0, "contiguous", "that are not contiguous")
    return None


def _shared(other: tuple[str, str]) -> str:
    place, label = other
    return f"shared with {label if label.startswith(place) else f'{place} {label}'}"


def as_earlier(seen: Observations) -> Observations:
    """A call's outputs, as what the caller still holds during the next."""
    return {Name(EARLIER, n.label): each for n, each in seen.items() if n.place == OUTPUT}
