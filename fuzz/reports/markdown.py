"""Puts any text into GitHub's Markdown so that it stays text.

GitHub finds @names, #numbers and links after it has undone backslash escapes. Only code is left
alone, so whatever could mean something goes into a code span or a fenced block.
"""

from __future__ import annotations

import re

from fuzz.reports.terminal import plain

_ACTIVE = re.compile(
    r"[`*~<>\\@#&|$]|\][(\[:]|\[[!^]|(?<![A-Z0-9])_|_(?![A-Z0-9])|://|www\.|:[\w+-]+:|GH-\d", re.I
)
_STARTS_A_BLOCK = re.compile(r"[-+=]+|\d+[.)]")


class Markdown(str):
    """Text that is already Markdown, and is not escaped again."""


def inline(text: object) -> Markdown:
    """One line. The stretch from its first active word to its last becomes code."""
    words = plain(text).split()
    active = [at for at, word in enumerate(words) if _ACTIVE.search(word)]
    if words and _STARTS_A_BLOCK.fullmatch(words[0]):
        active.insert(0, 0)
    if active:
        stretch = slice(active[0], active[-1] + 1)
        words[stretch] = [code(" ".join(words[stretch]))]
    return Markdown(" ".join(words))


def code(text: object) -> Markdown:
    line = " ".join(plain(text).split())
    ticks = "`" * (_longest_run(line) + 1)
    padding = " " if "`" in line else ""
    return Markdown(f"{ticks}{padding}{line}{padding}{ticks}" if line else "")


def block(text: object, language: str = "text") -> Markdown:
    lines = plain(text).strip("\n")
    fence = "`" * max(3, _longest_run(lines) + 1)
    return Markdown(f"{fence}{language}\n{lines}\n{fence}")


def escaped(value: object) -> Markdown:
    """What a template does with every value that it prints."""
    if isinstance(value, Markdown):
        return value
    text = "" if value is None else str(value)
    # A fence only counts on a line of its own, wherever the template has put the value.
    return Markdown(f"\n{block(text)}\n") if "\n" in text.strip() else inline(text)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
