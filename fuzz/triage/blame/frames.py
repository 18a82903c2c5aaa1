"""Blames the frame that raised, died or hung."""

from __future__ import annotations

import re

from fuzz.findings.details import Blame
from fuzz.oracle.verdict import Outcome
from fuzz.targets.target import Target
from fuzz.triage.blame.query import Location
from fuzz.triage.blame.source import IsOwn, blame_line, is_a_raise, is_users, text_of

_FRAME = re.compile(r'^ *File "(.+)", line (\d+),? in (.+)$', re.MULTILINE)
_DUMP = "(most recent call first)"
# As ONNX Runtime puts it into a message: a source line, and a function's signature.
_IN_A_MESSAGE = re.compile(r"(\S+\.(?:cc|cpp|h)):(\d+) (?:[^(\n]*? )?([\w:<>~]+)\(")
_GENERAL = re.compile(r"(Verify|Check|Match|Visit|Enforce|Initialize)\w*$")  # in C++
# How a message states a limit. "Cannot" and "must" are also how a broken assumption is worded.
_A_LIMIT = re.compile(
    r"\b(only|at most|not (yet )?(allowed|accepted|handled|available|supported)|too (many|large)"
    r"|must be (a )?(constant|static|known)|requires? (a )?(constant|static|known))\b",
    re.IGNORECASE,
)
_A_FAULT = re.compile(r"internal|\bbug\b|unreachable|should n[oe]|invariant", re.IGNORECASE)


def frames_in(log: str) -> list[tuple[str, int, str]]:
    """The innermost first."""
    found = [(file, int(line), name) for file, line, name in _FRAME.findall(log)]
    return found if _DUMP in log else found[::-1]


def raised(outcome: Outcome, target: Target) -> Location | None:
    if outcome.raised_at:
        blame = blame_line(*outcome.raised_at, "the error was raised there")
        return Location(
            blame, f"{blame.name}: {text_of(*outcome.raised_at)}", decisive=True, whole=True
        )
    if outcome.signature.kind == "crash":
        return in_native_code(outcome)
    hangs = outcome.verdict == "timeout"
    for file, line, name in frames_in(outcome.log):
        blame = blame_line(file, line, "it hung there" if hangs else "the process died there", name)
        if target.is_op_code(file, blame.function) if target.is_built_in else is_users(file):
            return Location(blame, blame.name if hangs else f"{blame.name}: {text_of(file, line)}")
    return None


def in_native_code(outcome: Outcome) -> Location | None:
    """The C++ function that threw, if the library tells."""
    found = [
        (file, line, named[1])
        for file, line, signature in frames_in(outcome.log)[:1]
        if line and (named := re.search(r"(\w+::[\w:~]+)\(", signature))
    ]
    found += [(file, int(line), name) for file, line, name in _IN_A_MESSAGE.findall(outcome.log)]
    if not found or _GENERAL.search(found[0][2]):
        return None
    file, line, name = found[0]
    file = re.sub(r"^/[^/]+/(?=.+/)", "", file)  # the folder that it was built in
    return Location(Blame(file, name, line, "the error was raised there"))


def is_refusal(outcome: Outcome, is_own: IsOwn) -> bool:
    """Whether the compiler's own `raise` stops it before the run, and states a limit."""
    frames = frames_in(outcome.log)[:1] if outcome.signature.kind == "crash" else []
    is_deliberate = any(is_own(file) and is_a_raise(file, line) for file, line, _ in frames)
    is_clear = _A_LIMIT.search(outcome.detail) and not _A_FAULT.search(outcome.detail)
    return bool(is_clear) and outcome.stage != "run" and is_deliberate
