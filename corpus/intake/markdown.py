"""Finds the script in the text of an issue."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(
    r"^(?P<margin>[ \t>]*)(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[^\n`]*\n"
    r"(?P<code>.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_PYTHON = ("python", "python3", "py", "py3", "pycon", "ipython")
_LOOKS_LIKE_CODE = re.compile(r"^(import|from|class|def) |\btorch\.", re.MULTILINE)


@dataclass(frozen=True)
class _Block:
    line: int  # how many lines of the text come before it
    code: str


def has_fence(text: str) -> bool:
    return _FENCE.search(text) is not None


def scripts_in(text: str) -> Iterator[str]:
    """What the script may be: all Python blocks in order, then each alone, the longest first.

    Code stays on the lines where it stands in the text, so that errors point there.
    """
    blocks, broken = [], []
    for found in _FENCE.finditer(text):
        block = _Block(text.count("\n", 0, found.start("code")), _code(found))
        is_labelled = found["language"].lower() in _PYTHON
        try:
            ast.parse(block.code)
        except SyntaxError:
            broken += [block] if is_labelled else []  # or a traceback, which people label so too
            continue
        if _LOOKS_LIKE_CODE.search(block.code) or is_labelled:
            blocks.append(block)
    if len(blocks) > 1:
        yield _join(blocks)
    for block in sorted(blocks or broken, key=lambda each: -len(each.code)):
        yield _join([block])


def _code(found: re.Match[str]) -> str:
    lines = found["code"].split("\n")
    if quotes := found["margin"].count(">"):
        lines = [re.sub(rf"^([ \t]*> ?){{{quotes}}}", "", line) for line in lines]
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    if any(line.startswith(">>> ") for line in lines):
        lines = [line[4:] if line.startswith((">>> ", "... ")) else "" for line in lines]
    return "\n".join("" if re.match(r"[!%]\w", line) else line for line in lines)  # notebook magic


def _join(blocks: list[_Block]) -> str:
    source = ""
    for block in blocks:
        source += "\n" * (block.line - source.count("\n")) + block.code
    return source
