"""How much work the oracle puts into the checks of this process."""

from __future__ import annotations

from contextvars import ContextVar
from enum import Enum, auto


class Effort(Enum):
    FULL = auto()
    MEASURED = auto()  # it also finds out how close a result is that needs no judging
    QUICK = auto()  # rare jumps may pass for bugs, so what fails must be checked again in full
    COARSE = auto()  # the envelope has proved too dear, so only what is plainly wrong is seen


effort: ContextVar[Effort] = ContextVar("effort", default=Effort.FULL)
