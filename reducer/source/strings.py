"""The pass on a compiler's IR that a script holds as text, such as MLIR or ONNX's own."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import libcst as cst

from reducer.moves import Choices, Move, Subsets
from reducer.source.text import Source

_NAME = r"%?[\w.$#]+"
_DEFINITION = re.compile(rf"\s*(?:\[[^\]]*\]\s*)?({_NAME})\s*(?::[^=]*)?=\s*[\w.\"]+(.*)")
Line = tuple[str, int]  # its text, and which of those with that text


def drop_lines(source: Source) -> Iterator[Move]:
    """Whole blocks, then lines, and then a line whose readers get one of its operands."""
    sites = source.sites(cst.SimpleString | cst.FormattedStringText)
    texts = [s.node for s in sites if not isinstance(s.parents[-1], cst.Expr)]
    for number, node in enumerate(each for each in texts if each.value.count("\n") > 2):
        lines = node.value.split("\n")
        keys = [(line, lines[:at].count(line)) for at, line in enumerate(lines)]
        without = partial(_without, source, node, keys)
        for start, stop in _blocks(lines):
            yield Choices((number, "block", keys[start]), [tuple(keys[start:stop])], without)
        inner = [key for key in keys[1:-1] if key[0].count("{") == key[0].count("}")]
        yield Subsets((number, "lines"), inner[::-1], without)
        for key in reversed(inner):
            if found := _DEFINITION.fullmatch(key[0]):
                before = set(re.findall(_NAME, "\n".join(lines[: keys.index(key)])))
                names = [
                    n for n in re.findall(_NAME, found[2]) if n in before and not n[0].isdigit()
                ]
                names = [name for name in names if name[0] == "%"] or names
                bypass = partial(_bypassed, source, node, keys, key, found[1])
                yield Choices((number, "bypass", key), list(dict.fromkeys(names))[:2], bypass)


def _blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    depths = [0, *accumulate(line.count("{") - line.count("}") for line in lines)]
    for start in (at for at in range(1, len(lines)) if depths[at + 1] > depths[at]):
        stops = (at for at in range(start + 2, len(lines)) if depths[at] <= depths[start])
        if stop := next(stops, None):
            yield start, stop


def _with_text(source: Source, node: Any, text: str) -> Source | None:
    smaller = source.edited({node: node.with_changes(value=text)})
    return smaller if smaller and smaller.is_python else None


def _without(source: Source, node: Any, keys: list[Line], gone: Collection[Line]) -> Source | None:
    return _with_text(source, node, "\n".join(key[0] for key in keys if key not in gone))


def _bypassed(
    source: Source, node: Any, keys: list[Line], gone: Line, old: str, new: str
) -> Source | None:
    at, use = keys.index(gone), re.compile(rf"(?<![\w.%$]){re.escape(old)}(?![\w.$])")
    later = (use.sub(lambda _: new, line) for line, _ in keys[at + 1 :])
    return _with_text(source, node, "\n".join([*(line for line, _ in keys[:at]), *later]))
