"""The one road from a failure to a conclusion, for a program, an ONNX model or a source file."""

from __future__ import annotations

import math
import time
from typing import Protocol

from fuzz.findings.details import Conclusion
from fuzz.oracle.executor import Executor

_KEPT_CHECKS, _KEPT_SECONDS = 12, 4.0  # what the steps after the reduction take
_MOST_KEPT = 0.35  # of the time


class Subject(Protocol):
    """A failure. Each step may be cut short at any check, and must then leave its best so far."""

    def reduce(self) -> None: ...

    def blame(self) -> None: ...

    def confirm(self) -> None:
        """Run the repro in a fresh process."""

    def explain(self) -> None:
        """Find out what the failure depends on."""

    def conclusion(self) -> Conclusion: ...


def triage(subject: Subject, executor: Executor) -> Conclusion:
    """It ends by the executor's deadline. Each step leaves time for those that follow."""
    end, kept = executor.deadline, 0.0
    if end < math.inf:
        kept = _KEPT_CHECKS * executor.last_seconds + _KEPT_SECONDS
        kept = min(kept, _MOST_KEPT * (end - time.monotonic()))
    with executor.until(end - max(kept, executor.limits.grace)):
        subject.reduce()
    with executor.until(end - kept / 2):
        subject.blame()
    with executor.until(end):
        subject.confirm()
        subject.explain()
    return subject.conclusion()
