"""Takes statements out of a Python program, with all that cannot run without them."""

from __future__ import annotations

import re
from collections.abc import Collection

from corpus.program import Program
from corpus.python.form import Form, is_call, program_of, statements, text_of
from corpus.python.watch import BrokenError, watched

_MOST_CUTS = 6


def without(program: Program, lines: Collection[str]) -> Program | None:
    """None if nothing is left of the function."""
    return mended(_cut(text_of(program), set(map(int, lines))))


def mended(text: str) -> Program | None:
    """Without the statements at which it breaks."""
    for _ in range(_MOST_CUTS):
        try:
            watched(text)
        except BrokenError as error:
            if (shorter := _cut(text, _culprit(text, error.lines))) == text:
                return None
            text = shorter
        else:
            form = Form(text)
            is_called = any(is_call(getattr(s, "value", 0)) for s in statements(form.caller))
            return program_of(text) if form.f.body and is_called else None
    return None


def _culprit(text: str, lines: list[int]) -> set[int]:
    """A statement of the function if there is one. Its call, and what is seen, must stay."""
    f, written = Form(text).f, ["", *text.split("\n")]
    inside = [line for line in lines if f.lineno < line < f.end_lineno]
    return {n for n in (inside or lines)[:1] if not re.match(r"    (y\b|yield )", written[n])}


def _cut(text: str, lines: Collection[int]) -> str:
    form = Form(text)
    form.drop(lambda each: each.lineno in lines)
    return form.text()
