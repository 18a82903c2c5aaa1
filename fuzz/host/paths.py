"""Finds the absolute paths in a text. Their folders tell of a machine, and never of a bug."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from fuzz.host.namespaces import PACKAGES, ROOT

STAND_IN = "PATH"
_LETTER = r"""[^\s/\\"'`:,;()<>\[\]]"""
_WORD = rf"(?:{_LETTER}|\\ |(?<=\w)'(?=\w)|\({_LETTER}+(?: {_LETTER}+)*\)(?=[/ ]))+"
# A few words before a slash are one folder's name, unless one of them ends a file's or a sentence.
_FOLDER = rf"(?:(?!{_LETTER}*\.\w*,? ){_WORD},? (?!~|-\w+/)){{0,5}}{_WORD}/+"
# Not in a relative path, an address or a quotient, but after `-I`, `file://` and a spelled newline.
_START = r"(?:(?<![\w.~/)\]}*-])|(?<=\W-[A-Za-z])|(?<=-isystem)|(?<=file://)|(?<=\\[nt]))"
# In quotes, a name may hold anything but what starts a message or another path.
_QUOTED = r"(?:(?!(?P=quote)(?!\w)|[ =,]/| -\w+/)[^\n:])"
_PATH = re.compile(
    rf"""(?<=(?P<quote>["'`]))(?:~[\w-]*|/(?!dev/)[^\s/](?:(?!/){_QUOTED})*)/{_QUOTED}*+(?=(?P=quote))"""
    rf"|{_START}(?:~[\w-]*/+|/(?!dev/\w+(?![\w/])){_FOLDER})(?:{_FOLDER})*(?:{_LETTER}|\\ )*"
)
_NEXT_WORDS = re.compile(rf" (?:{_LETTER}|/)+")
_IN_A_LIBRARY = re.compile(r".*/(?:(?:site|dist)-packages|lib(?:64)?/python[\d.]+)/(.+)")
_A_FILE = re.compile(r"[^.].*\.[A-Za-z]\w{0,10}")


def without_folders(text: str, *, keep: Callable[[str], object] = _A_FILE.fullmatch) -> str:
    """Of each path, the part inside a library, or else its last name if `keep` says so."""
    parts, end = [], 0
    while found := _PATH.search(text, end):
        path = found[0] if found["quote"] else _whole(text, found)
        name = path.rstrip("/").rpartition("/")[2]
        parts += [text[end : found.start()], in_library(path) or (name if keep(name) else STAND_IN)]
        end = found.start() + len(path)
    return "".join(parts) + text[end:]


def in_library(path: str) -> str | None:
    """The path from the top of its package, if it is in an installed one or in opsift."""
    if path.startswith(tuple(f"{ROOT}/{name}/" for name in PACKAGES)):
        return path.removeprefix(f"{ROOT}/")
    return found[1] if (found := _IN_A_LIBRARY.match(path)) else None


def _whole(text: str, found: re.Match[str]) -> str:
    """Only the disk can tell whether the words after a path are the rest of it."""
    path, end = found[0].rstrip("."), found.end()
    for _ in range(5):
        if not (word := _NEXT_WORDS.match(text, end)):
            break
        end = word.end()
        longer = text[found.start() : end].rstrip(".")
        if os.path.lexists(os.path.dirname(longer) if "/" in word[0] else longer):
            path = longer
    return path
