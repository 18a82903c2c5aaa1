"""The generator as a Hypothesis strategy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from hypothesis import strategies as st

from corpus.program import Program
from fuzz.generator.choices import Choices
from fuzz.generator.settings import Settings
from fuzz.generator.shrinking import drawn
from fuzz.generator.stream import maker
from fuzz.host.namespaces import OURS

T = TypeVar("T")
_EVEN_RANGE = 100  # from a much wider range, Hypothesis favours the small numbers


def programs(
    *,
    ops: Sequence[str] = (),
    exclude_ops: Sequence[str] = (),
    dtypes: Sequence[Any] = (),
    features: Sequence[str] = (),
    exclude_features: Sequence[str] = (),
    min_ops: int = 1,
    max_ops: int = Settings.max_ops,
    max_elements: int = Settings.max_elements,
    language: str = "torch",
) -> st.SearchStrategy[Program]:
    """Programs that run in eager PyTorch. Our reducer shrinks the one that fails a test.

    An empty `ops`, `dtypes` or `features` allows all. `max_elements` bounds each tensor.
    Hypothesis shows a failing program as a case file. With `language="onnx"` they are ONNX models,
    and with `language="python"` Python programs.
    """
    names: dict[str, Any] = {
        "ops": ops,
        "exclude_ops": exclude_ops,
        "dtypes": dtypes,
        "features": features,
        "exclude_features": exclude_features,
    }
    names |= {"min_ops": min_ops, "max_ops": max_ops, "max_elements": max_elements}
    with OURS.active():  # the user may have a `corpus` of their own
        make = maker(settings := Settings(**names, language=language))

    @st.composite
    def program(draw: st.DrawFn) -> Program:
        with OURS.active():
            return _Shown(**vars(drawn(lambda: make(_Drawn(draw)), settings)))

    return program()


class _Shown(Program):
    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        # Left to itself, Hypothesis lists a dataclass's fields.
        printer.text(f"\n{self!r}")


@cache
def _below(bound: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(bound))


class _Drawn(Choices):
    grain = _EVEN_RANGE

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self._decide: Callable[[], Any] = lambda: None
        self._group = st.composite(lambda draw: (draw(st.none()), self._decide())[1])()

    def below(self, bound: int) -> int:
        if bound <= _EVEN_RANGE:
            return self._draw(_below(bound)) if bound > 1 else 0
        fine = -(-bound // _EVEN_RANGE)
        return (self.below(_EVEN_RANGE) * fine + self.below(fine)) * bound // (_EVEN_RANGE * fine)

    def together(self, decide: Callable[[], T]) -> T:
        self._decide = decide
        return self._draw(self._group)
