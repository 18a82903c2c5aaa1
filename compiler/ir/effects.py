"""The steps of a graph under construction that run for their own sake, in program order.

An *effect* is a check that may raise, a draw of random numbers, or the reading of a
data-dependent size.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from compiler.errors import InternalError
from compiler.ir.value import Value

_EFFECTS: ContextVar[list[Value]] = ContextVar("effects")


@contextmanager
def recording_effects() -> Iterator[list[Value]]:
    token = _EFFECTS.set([])
    try:
        yield _EFFECTS.get()
    finally:
        _EFFECTS.reset(token)


def recorded_effects() -> list[Value]:
    try:
        return _EFFECTS.get()
    except LookupError:
        raise InternalError("only a frontend may add an effect") from None
