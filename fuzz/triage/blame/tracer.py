"""Records which instructions of a compiler's Python code a run goes through."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import CodeType, FrameType
from typing import Any

from fuzz.triage.blame.source import IsOwn

_HANDLER = dis.opmap["PUSH_EXC_INFO"]


@dataclass
class Visit:
    """All that one run did in one function."""

    caller: CodeType | None  # the compiler's function that first called it
    called_at: int
    lines: dict[int, int] = field(default_factory=dict)  # of each instruction, as first reached
    answered: bool = False  # it returned something, so it is no rule that did not apply


Trace = dict[CodeType, Visit]  # as first called


@contextmanager
def traced(is_own: IsOwn) -> Iterator[tuple[Trace, Callable[[bool], None]]]:
    """Gives the trace, and a switch that is off at first."""
    trace: Trace = {}
    is_own = cache(is_own)

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if not is_own(code.co_filename):
            return None
        if code not in trace:
            callers = list(_callers(frame))
            if any("importlib" in each.f_code.co_filename for each in callers):
                return None  # only the first run of a process would do this
            caller = next((each for each in callers if is_own(each.f_code.co_filename)), None)
            trace[code] = Visit(caller.f_code if caller else None, caller.f_lineno if caller else 0)
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        return on_step

    def on_step(frame: FrameType, event: str, argument: Any) -> Any:
        visit = trace[frame.f_code]
        if event == "opcode":
            # To handle an error is its effect, and not its cause.
            if sys.exception() is None and frame.f_code.co_code[frame.f_lasti] != _HANDLER:
                visit.lines.setdefault(frame.f_lasti, frame.f_lineno)
        elif event == "return" and argument is not None and argument is not False:
            visit.answered |= argument is not NotImplemented
        return on_step

    before = sys.gettrace()
    try:
        yield trace, lambda on: sys.settrace(on_call if on else before)
    finally:
        sys.settrace(before)


def _callers(frame: FrameType) -> Iterator[FrameType]:
    while (caller := frame.f_back) is not None:
        yield (frame := caller)
