"""Boils a crash down to what stays the same whenever the same bug strikes."""

from __future__ import annotations

import re
import traceback
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath
from subprocess import CalledProcessError

from corpus.errors import message_of
from corpus.secrets import redact
from fuzz.oracle.verdict import Signature

_DTYPES = (
    r"\b(torch\.)?(b?float|u?int|complex)\d+\b|\b(bool|half|double|float|long|int|byte|char)\b"
)
# In order. What they remove names this program and not the bug.
_PARTICULARS = [
    (re.compile(pattern, re.IGNORECASE), placeholder)
    for pattern, placeholder in (
        (r"(/[\w.+-]+){2,}(:\d+)*", "PATH"),
        (r"\b0x[0-9a-f]+", "N"),
        (r"\u2018[^\u2019]*\d[^\u2019]*\u2019|'[^' ]*\d[^' ]*'|\"[^\" ]*\d[^\" ]*\"|`[^`]*`", "X"),
        (r"\b(aten|prims?)(::|\.|_)[\w.]+", "X"),
        (_DTYPES, "T"),
        (r"\b(?-i:T)\.\w+", "X"),
        (r"\b[a-z_][\w.]*\d\w*", "X"),
        (r"-?\d+(\.\d+)?(e[-+]?\d+)?", "N"),
    )
]
# What C++ libraries put around a message: codes, node names, source lines and signatures.
_PREAMBLES = re.compile(
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code returned while running "
    r"|Name: ?'[^']*' |Status Message: |\S+\.(cc|h):\d+ .*?\) (const )?(\[with .*?\] )?(?=\w)"
    r'| at "\S+":\d+, please report a bug to PyTorch'
)
# Parentheses that hold the only words to tell two bugs apart: an operator, or a bare condition.
_TELLING = re.compile(r"\bOp(?:type)? \((\w+)\)|Check failed: \((.*)\) is false:?$")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_WORDS = 14  # later words tend to quote the program
_LONG_PARENTHESIS = 100
_LOG_CHARACTERS, _LINE = 6000, 400


def causes(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps. The real one is the last."""
    chain = [error]
    while len(chain) < 20:
        inner = chain[-1].__cause__ or getattr(chain[-1], "inner_exception", None)
        if not isinstance(inner, BaseException) or inner in chain:
            break
        if isinstance(inner, CalledProcessError):
            break  # it only holds a command line; the error around it holds what the tool said
        chain.append(inner)
    return chain


def headline(message: str) -> str:
    """The line of a message that says what went wrong."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    # A C++ or LLVM tool's complaint comes after the command line that was run.
    complaint = next((line for line in lines if re.search(r"\d: (fatal )?error: ", line)), None)
    if complaint:
        return complaint.partition("error: ")[2]
    # Dynamo quotes the error that it met, behind a line that is the same for all.
    if quoted := re.search(
        r": got (\w+)\([\"'](.*?)(?:\\n|[\"']\)$)", "\n".join(lines), re.MULTILINE
    ):
        return f"{quoted[1]}: {quoted[2]}"
    runs_on = len(lines) > 1 and lines[0].endswith(":")
    return _abridged(_PREAMBLES.sub("", " ".join(lines[: 1 + runs_on])))


def _abridged(line: str) -> str:
    """With each long parenthesis, which is the dump of some object, cut down to its name."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(line):
        if character == "(":
            if depth == 0:
                parts.append(line[start:at])
                start = at
            depth += 1
        elif character == ")" and depth:
            depth -= 1
            if depth == 0 and at - start > _LONG_PARENTHESIS:
                name = re.search(r'name="([\w.]+)"', line[start:at])
                parts.append(f"({name[1] if name else '...'})")
                start = at + 1
    return "".join(parts) + line[start:]


def normalise(message: str) -> str:
    """A message's first words, without numbers, dtypes, generated names and bracketed parts."""
    text = _TELLING.sub(lambda found: found[1] or found[2], headline(message)[:1000])
    while (shorter := _BRACKETS.sub("", text)) != text:
        text = shorter
    for pattern, placeholder in _PARTICULARS:
        text = pattern.sub(placeholder, text)
    text = re.split(r"\. +(?:However|But|Got)\b|,? but \b", text)[0]
    words = [word for word in re.findall(r"[A-Za-z_]\w*", text) if word not in ("N", "X", "T")]
    return " ".join(words[:_WORDS])


def own_frame(error: BaseException, paths: Sequence[str]) -> str:
    """The innermost frame under one of `paths`, without its line number, which releases move."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = PurePath(frame.filename)
        if any(part in path.as_posix() for part in paths) and not frame.name.startswith("<"):
            return f"{path.stem}.{re.sub('[123]d', 'Nd', frame.name)}"
    return ""


def crash_signature(stage: str, error: BaseException, paths: Sequence[str]) -> Signature:
    root = causes(error)[-1]
    words = normalise(message_of(root))
    return Signature("crash", stage, type(root).__name__, own_frame(root, paths), words)


def error_log(error: BaseException) -> str:
    """The end of the real error's traceback."""
    root = causes(error)[-1]
    stack = traceback.extract_tb(root.__traceback__)
    # Some libraries add their C++ frames, of which dozens may lie below the last Python one.
    native = len(list(takewhile(lambda each: not each.filename.endswith(".py"), stack[::-1])))
    kept = [*stack[: len(stack) - native][-8:], *stack[len(stack) - min(native, 2) :]]
    lines = redact("".join(traceback.format_list(kept))).splitlines()
    frames = "".join(f"{line[:_LINE]}\n" for line in lines)
    message = f"{type(root).__name__}: {message_of(root)}\n"[: _LOG_CHARACTERS // 2]
    return (frames + message)[-_LOG_CHARACTERS:]
