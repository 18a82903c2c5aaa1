"""Blames the frame that raised, died or hung. The failure's log names it."""

from __future__ import annotations

import re

from fuzz.findings.details import Blame
from fuzz.oracle.verdict import Outcome
from fuzz.triage.blame.inquiry import Lead
from fuzz.triage.blame.source import IsOwn, blame_line, is_a_raise, text_of

_FRAME = re.compile(r'^ *File "(.+)", line (\d+),? in (.+)$', re.MULTILINE)
_DUMP = "(most recent call first)"
# As ONNX Runtime puts it into a message: a source line, and a function's signature.
_IN_A_MESSAGE = re.compile(r"(\S+\.(?:cc|cpp|h)):(\d+) (?:[^(\n]*? )?([\w:<>~]+)\(")
# How a message states a limit. "Cannot" and "must" are also how a broken assumption is worded.
_A_LIMIT = re.compile(
    r"\b(only|at most|not (yet )?(allowed|accepted|handled|available|supported)|too (many|large)"
    r"|must be (a )?(constant|static|known)|requires? (a )?(constant|static|known))\b",
    re.IGNORECASE,
)
_A_FAULT = re.compile(r"internal|\bbug\b|unreachable|should n[oe]|invariant", re.IGNORECASE)


def _frames(log: str) -> list[tuple[str, int, str]]:
    """The innermost first."""
    found = [(file, int(line), name) for file, line, name in _FRAME.findall(log)]
    return found if _DUMP in log else found[::-1]


def innermost(outcome: Outcome, is_own: IsOwn) -> Lead | None:
    found = next((each for each in _frames(outcome.log) if is_own(each[0])), None)
    if found is None:
        return None
    file, line, name = found
    if outcome.signature.kind == "crash":  # whose signature holds the frame already
        return Lead(blame_line(file, line, "the error was raised there", name))
    what = "it hung there" if outcome.verdict == "timeout" else "the process died there"
    blame = blame_line(file, line, what, name)
    return Lead(blame, blame.name if outcome.verdict == "timeout" else _place(blame, file))


def _place(blame: Blame, file: str) -> str:
    return f"{blame.name}: {text_of(file, blame.line)}"


def in_native_code(outcome: Outcome) -> Lead | None:
    """The C++ function that threw, if the library tells."""
    found = [
        (file, line, named[1])
        for file, line, signature in _frames(outcome.log)[:1]
        if line and (named := re.search(r"(\w+::[\w:~]+)\(", signature))
    ]
    found += [(file, int(line), name) for file, line, name in _IN_A_MESSAGE.findall(outcome.log)]
    if not found:
        return None
    file, line, name = found[0]
    file = re.sub(r"^/[^/]+/(?=.+/)", "", file)  # the folder that it was built in
    return Lead(Blame(file, name, line, "the error was raised there"))


def is_deliberate(outcome: Outcome, is_own: IsOwn) -> bool:
    """Whether the error comes from a `raise` or an `assert` of the compiler's own."""
    frames = _frames(outcome.log)[:1] if outcome.signature.kind == "crash" else []
    return any(is_own(file) and is_a_raise(file, line) for file, line, _ in frames)


def is_refusal(outcome: Outcome, is_own: IsOwn) -> bool:
    """Whether the compiler chose to stop before the run, with a message that states a limit."""
    is_clear = _A_LIMIT.search(outcome.detail) and not _A_FAULT.search(outcome.detail)
    return bool(is_clear) and outcome.stage != "run" and is_deliberate(outcome, is_own)
