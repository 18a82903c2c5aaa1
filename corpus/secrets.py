"""Takes secrets out of a message. Call it where the message enters, before anything cuts it."""

from __future__ import annotations

import json
import os
import re
from functools import lru_cache
from urllib.parse import quote

STAND_IN = "SECRET"
_SECRET_NAME = re.compile(
    r"TOKEN(?![A-Z])|SECRET|PASSW|PASSPHRASE|CREDENTIAL|LICEN[CS]E|COOKIE|WEBHOOK|AUTHORI[SZ]ATION"
    r"|(?<!CACHE_)KEYS?(?![A-Z])|(API|ACCESS|PRIVATE)_?KEY|_(PASS|PWD|PAT|PIN)$"
    r"|(^|_)(O?AUTH|DSN|JWT|SALT|SERIAL|SIGNATURE)(_|$)",
    re.I,
)
# Under any other name, a value that looks drawn at random: long, with digits among its letters.
_RANDOM = re.compile(r"(?!/)(?=[\w+/=-]{16,}$)(?>.*?(?:[A-Za-z]\d|\d[A-Za-z])){4}.*")
_WELL_KNOWN = (
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{6,}|\b(?:hf_|sk-)[A-Za-z0-9]{20,}"
    r"|\bAKIA[0-9A-Z]{16}|(?<=[Bb]earer )[\w.+/=-]{12,}|(?<=://)[^\s/@:]+:[^\s/@]+(?=@)"
)
# What a variable such as USE_TOKEN holds. To replace these would garble every message.
_SWITCH = re.compile(r".?.?|true|false|yes|off|none|null", re.I)
_PIECE = 8  # so many characters of a secret in a row are taken for a part of it


def redact(text: str) -> str:
    spans = [found.span(1) for found in _pattern(frozenset(os.environ.items())).finditer(text)]
    parts, end = [], 0
    for start, stop in spans:
        if start >= end:
            parts += [text[end:start], STAND_IN]
        end = max(end, stop)
    return "".join(parts) + text[end:]


@lru_cache(maxsize=2)
def _pattern(variables: frozenset[tuple[str, str]]) -> re.Pattern[str]:
    """Matches at each place where a secret or a piece of one starts, however it is escaped."""
    values = {value for name, value in variables if _SECRET_NAME.search(name)}
    choices = {re.escape(value) for _, value in variables if _RANDOM.fullmatch(value)}
    for value in (each.strip() for each in values if not _SWITCH.fullmatch(each.strip())):
        quoted = (repr(value), repr(value + '"')[:-1], ascii(value), json.dumps(value))
        in_bytes = repr(os.fsencode(value))[2:-1]
        for form in (value, *(each[1:-1] for each in quoted), in_bytes, quote(in_bytes, "")):
            if len(form) < _PIECE:
                choices.add(rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])")
            elif os.path.isabs(value) and os.path.exists(value):  # where a secret is kept
                choices.add(re.escape(form))
            else:
                choices |= {
                    re.escape(form[at : at + _PIECE]) for at in range(len(form) - _PIECE + 1)
                }
    return re.compile(f"(?=({'|'.join([_WELL_KNOWN, *sorted(choices)])}))")
