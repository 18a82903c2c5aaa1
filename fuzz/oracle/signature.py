"""Boils a crash down to what stays the same whenever the same bug strikes."""

from __future__ import annotations

import linecache
import re
import traceback
import zlib
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePath
from subprocess import CalledProcessError
from types import FrameType

from corpus.errors import message_of
from corpus.secrets import redact
from fuzz.oracle.verdict import ACCEPTS, Signature
from fuzz.targets.target import Target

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
_REJECTION_WORDS = 5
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
    return " ".join(word for word in words[:_WORDS] if word not in ("True", "False"))


def acceptance(rejection: BaseException) -> Signature:
    """One check that a compiler lacks shows in many ops, so their names do not count."""
    message = re.sub(r"^\S+:|\S+\(\S*\)|'[^']*'|\"[^\"]*\"", " ", headline(message_of(rejection)))
    words = [word for word in normalise(message).lower().split() if "_" not in word]
    return Signature("mismatch", cause=ACCEPTS + " ".join(words[:_REJECTION_WORDS]))


def crash_signature(
    stage: str, error: BaseException, target: Target
) -> tuple[Signature, tuple[str, int] | None]:
    """Also gives the file and the line to blame. Releases move lines, so it holds their text."""
    root = causes(error)[-1]
    stack = [*traceback.walk_tb(root.__traceback__)][::-1]
    own = (f.f_code for f, _ in stack if _is_under(f, target.frames) and f.f_code.co_name[0] != "<")
    names = (f"{PurePath(c.co_filename).stem}.{re.sub('[123]d', 'Nd', c.co_name)}" for c in own)
    frame, raised_at, message = next(names, ""), None, message_of(root)
    if blamed := _blamed_line(stack, message, target):
        raised_at = blamed[0].f_code.co_filename, blamed[1]
        text = f"{blamed[0].f_code.co_qualname} {linecache.getline(*raised_at).strip()}"
        frame += f"@{zlib.crc32(text.encode(errors='replace')):08x}"
    return Signature("crash", stage, type(root).__name__, frame, normalise(message)), raised_at


def _is_under(frame: FrameType, paths: Sequence[str]) -> bool:
    return any(part in frame.f_code.co_filename for part in paths)


def _blamed_line(
    stack: Sequence[tuple[FrameType, int]], message: str, target: Target
) -> tuple[FrameType, int] | None:
    """The innermost line that is about one op or pass, and is no dispatcher or shared check."""
    for frame, line in stack:
        code = frame.f_code
        if _was_given(frame, message):
            continue
        if target.is_op_code(code.co_filename, code.co_qualname):
            return frame, line
        if not target.is_built_in:  # of a user's compiler, all we know is what it raises itself
            text = linecache.getline(code.co_filename, line).lstrip()
            is_raised = frame is not stack[0][0] or text.startswith(("raise ", "assert "))
            return (frame, line) if is_raised and _is_under(frame, target.frames) else None
    return None


def _was_given(frame: FrameType, message: str) -> bool:
    """Whether most of the message is its caller's, as in `check(condition, message)`."""
    names = frame.f_code.co_varnames[: frame.f_code.co_argcount + frame.f_code.co_kwonlyargcount]
    texts = (each for each in map(frame.f_locals.get, names) if type(each) is str)
    return any(" " in each and each in message and 3 * len(each) > len(message) for each in texts)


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
