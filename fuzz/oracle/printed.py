"""Judges what compiled code prints. Compilers print too, so only lines like eager's count."""

from __future__ import annotations

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from typing import Any, NamedTuple

from fuzz.oracle.observations import PRINTED
from fuzz.oracle.verdict import TEXT, Difference

_MOST_CHARACTERS = 1 << 20
_INCIDENTAL = re.compile(r",\s+(grad_fn=<\w+>|requires_grad=True|device='\S+')|\b0x[0-9a-f]+")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?|\b(?:nan|inf)\b)")
_PLAINLY = 3.0  # times as far as a shaken run has moved any number of the line


class Copy:
    """A stream that keeps the text that passes through it."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.text = stream, ""

    def write(self, text: str) -> int:
        self.text += text[: _MOST_CHARACTERS - len(self.text)]
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def listening() -> Iterator[Copy]:
    with redirect_stdout(copy := Copy(sys.stdout)):
        yield copy


class _Line(NamedTuple):
    text: str
    numbers: list[str]


def _by_wording(text: str) -> dict[str, list[_Line]]:
    """The lines that differ only in their numbers. A tensor's rows count as one line."""
    found = defaultdict(list)
    for line in re.split(r"\n(?=\S)", _INCIDENTAL.sub("", text)):
        if wording := "".join(_NUMBER.sub("#", line).split()):
            found[wording].append(_Line(" ".join(line.split()), _NUMBER.findall(line)))
    return found


def printed_difference(
    expected: str, actual: str, shaken: Callable[[], Sequence[str]], keeps_prints: bool
) -> Difference | None:
    """To print a line more or less often is only wrong of a target that `keeps_prints`."""
    due, given = _by_wording(expected), _by_wording(actual)
    for wording, lines in due.items():
        own = given.get(wording, [])
        is_complete = len(own) == len(lines)
        if [each.numbers for each in lines] == [each.numbers for each in own]:
            continue
        if not (is_complete or keeps_prints):
            continue
        others = [_by_wording(each).get(wording, []) for each in shaken()]
        if not others or any(len(each) != len(lines) for each in others):
            continue
        if not is_complete:
            often, seen = (f"{lines[0].text[:150]!r} {len(each)} times" for each in (lines, own))
            return Difference(TEXT, PRINTED, 0, often, seen)
        for line, got, *moved in zip(lines, own, *others, strict=True):
            if _is_wrong(line, got, moved):
                return Difference(TEXT, PRINTED, 0, repr(line.text[:200]), repr(got.text[:200]))
    return None


def _gap(left: str, right: str) -> float:
    if repr(float(left)) == repr(float(right)):
        return 0
    return math.inf if math.isnan(gap := abs(float(left) - float(right))) else gap


def _last_digit(number: str) -> float:
    """What printing may have rounded away. PyTorch leaves out decimals that are all zeros."""
    if number.endswith(".") or not math.isfinite(float(number)) or number.lstrip("+-").isdigit():
        return 1e-4 if number.endswith(".") else 0
    return float(Decimal(1).scaleb(int(Decimal(number).as_tuple().exponent)))


def _is_wrong(expected: _Line, actual: _Line, shaken: Sequence[_Line]) -> bool:
    moved = max(max(map(_gap, expected.numbers, each.numbers), default=0) for each in shaken)
    return any(
        _gap(due, got) > _PLAINLY * moved + 1.5 * max(_last_digit(due), _last_digit(got))
        for due, got in zip(expected.numbers, actual.numbers, strict=True)
    )
