"""Python as text: expressions that know their precedence, literals, and line wrapping."""

from __future__ import annotations

import keyword
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from corpus.errors import InputError
from corpus.program import Arg
from corpus.quoting import string

WIDTH = 100
COMPARISON, UNARY, POWER, ATOM = 1, 8, 9, 10
_PRECEDENCE = {
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], COMPARISON),
    "|": 2,
    "^": 3,
    "&": 4,
    "<<": 5,
    ">>": 5,
    "+": 6,
    "-": 6,
    "**": POWER,
    **dict.fromkeys(["*", "/", "//", "%", "@"], 7),
}


@dataclass(frozen=True)
class Expr:
    text: str
    precedence: int = ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int = ATOM) -> str:
        """The text, in parentheses if it binds more loosely than its place needs."""
        return self.text if self.precedence >= precedence else f"({self.text})"


Render = Callable[[Arg], Expr]


def infix(left: Expr, symbol: str, right: Expr) -> Expr:
    level = _PRECEDENCE[symbol]
    # Comparisons chain and powers group to the right, so neither may stand bare on the left.
    left_level = level + (level in (COMPARISON, POWER))
    return Expr(f"{left.within(left_level)} {symbol} {right.within(level + 1)}", level)


def prefix(symbol: str, operand: Expr) -> Expr:
    return Expr(symbol + operand.within(POWER), UNARY)


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_name(name) else f"getattr({owner}, {string(name)})"


def invoke(function: str, args: Iterable[Any], keywords: Mapping[str, Any] | None = None) -> Expr:
    parts = [str(each) for each in args]
    for key, each in (keywords or {}).items():
        parts.append(f"{key}={each}" if is_name(key) else f"**{{{string(key)}: {each}}}")
    return Expr(f"{function}({', '.join(parts)})")


def sequence(items: Iterable[Any]) -> str:
    parts = [str(each) for each in items]
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


def number(value: bool | int | float) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        return sign + ("torch.nan" if math.isnan(value) else "torch.inf")
    return repr(value)


def literal(value: Arg) -> Expr:
    """Any argument that is neither a value of the program nor a tuple."""
    if isinstance(value, int | float):
        text = number(value)
        return Expr(text, UNARY if text[0] == "-" else ATOM)
    if isinstance(value, complex):
        return invoke("complex", [number(value.real), number(value.imag)])
    if isinstance(value, str):
        return Expr(string(value))
    if isinstance(value, torch.device):
        return invoke("torch.device", [string(str(value))])
    if value is None or isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return Expr(str(value))
    raise InputError(f"a program cannot hold an argument of type {type(value).__name__}")


def wrap(line: str, indent: int) -> list[str]:
    """One statement, broken after commas inside brackets where it would pass the width."""
    if indent + len(line) <= WIDTH:
        return [" " * indent + line]
    first, *rest = _pieces(line)
    lines = [" " * indent + first]
    for piece in rest:
        if len(lines[-1]) + 1 + len(piece) > WIDTH:
            lines.append(" " * (indent + 4) + piece)
        else:
            lines[-1] += " " + piece
    return lines


def _pieces(line: str) -> list[str]:
    pieces, start, depth, quote, escaped = [], 0, 0, "", False
    for at, char in enumerate(line):
        if quote:
            quote = "" if char == quote and not escaped else quote
            escaped = char == "\\" and not escaped
        elif char in "\"'":
            quote = char
        elif char == " " and depth and line[at - 1] == ",":
            pieces.append(line[start:at])
            start = at + 1
        else:
            depth += (char in "([{") - (char in ")]}")
    return [*pieces, line[start:]]
