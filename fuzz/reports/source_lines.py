"""Takes out of a log the source lines that it quotes, unless their file is known to be public."""

from __future__ import annotations

import re
import sys
from itertools import pairwise

from fuzz.findings.store import REPRO
from fuzz.host.namespaces import PACKAGES
from fuzz.host.paths import in_library
from fuzz.targets import BUILT_IN

# A private compiler may be installed like any library, so the public ones are named.
_PUBLIC = frozenset(
    {name.partition(".")[0] for target in BUILT_IN.values() for name in target.imports}
    | {"numpy", "sympy", "onnx", *PACKAGES, *sys.stdlib_module_names}
)
# What comes before a quotation: a frame of a traceback, a warning, or a C++ compiler's complaint.
_FRAME = re.compile(r'(?P<margin>.*?)File "(?P<file>.+?)", line \d+')
_COMPLAINT = re.compile(
    r"(?P<margin>)(?P<file>.+?):\d+:(?:\d+:)? +(?:\w*Warning|(?:fatal )?error|warning|note):"
)
_CARETS = re.compile(r"[ |]*~*\^[\^~ ]*")
# On the line that names their file: in an FX graph, and in a traceback that was put into a string.
_INLINE = re.compile(r", code: .*|(?<=\S)(?:\\n {4}.*?(?=\\n\S|\\n  File|$))")
_NAMES_A_LINE = re.compile(r'# File: .*:\d+|", line \d+')


def without_source(log: str) -> str:
    kept: list[str] = []
    margin: str | None = None  # of the line that the quotation belongs to
    is_public = False
    for line, following in pairwise([*log.split("\n"), ""]):
        if found := _FRAME.match(line) or _COMPLAINT.match(line):
            margin, is_public = found["margin"], _is_public(found["file"])
        elif _CARETS.fullmatch(line) or _CARETS.fullmatch(following) or _is_under(line, margin):
            if not is_public:
                continue
        else:
            margin, is_public = None, False
        kept.append(_INLINE.sub("", line) if _NAMES_A_LINE.search(line) else line)
    return "\n".join(kept)


def _is_under(line: str, margin: str | None) -> bool:
    """Further to the right, behind whatever a logger puts before each line."""
    if margin is None:
        return False
    return line[len(margin) :].startswith((" ", "\t")) and (
        line.startswith(margin) or line[: len(margin)].isspace()
    )


def _is_public(file: str) -> bool:
    package = (in_library(file) or "").partition("/")[0].removesuffix(".py")
    return file == REPRO or package in _PUBLIC
