"""What a caller can see of a run, each thing under a name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from corpus.leaves import leaves

OUTPUT, INPUT, BUFFER, GRADIENT, VARIABLE = "output", "input", "buffer", "gradient", "variable"
ERROR = "error"  # whether a call raised one
LAYOUT, PRINTED = "layout", "printed"  # of an output, and by a call. The others are values


class Name(NamedTuple):
    """`label` is a position such as "0", a path such as "['logits']", or an attribute's name."""

    place: str
    label: str
    call: int = 0  # in a script, which of its compiled calls and backward passes, from 0


Observations = dict[Name, Any]


@dataclass(frozen=True)
class Described:
    """Stands for a Python value that is no tensor, number or text."""

    kind: str
    text: str

    def __repr__(self) -> str:
        return self.text


def is_number(value: Any) -> bool:
    """Whether a tensor can hold this Python value."""
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 1 << 63)


def only_values(seen: Observations) -> Observations:
    return {name: each for name, each in seen.items() if name.place not in (LAYOUT, PRINTED)}


def printed(text: str, call: int = 0) -> Observations:
    return {Name(PRINTED, "text", call): text} if text else {}


def numbered(place: str, values: Iterable[Any]) -> Observations:
    return {Name(place, str(at)): each for at, each in enumerate(values)}


def outputs(result: Any, *, drains: bool = False) -> Observations:
    """By their paths if the result has keys or fields, and else in order.

    If nobody else will read it, the judge `drains` an iterator to see what that gives.
    """
    found = [(path, comparable(leaf)) for path, leaf in leaves(result, drains=drains)]
    if all(re.fullmatch(r"(\[\d+\])*", path) for path, _ in found):
        return numbered(OUTPUT, (value for _, value in found if value is not None))
    return {Name(OUTPUT, path): value for path, value in found}


def on_the_host(seen: Observations) -> Observations:
    """The oracle works on the CPU, wherever the results were made."""
    return {n: v.cpu() if isinstance(v, torch.Tensor) and v.is_cuda else v for n, v in seen.items()}


def as_value(leaf: Any) -> Any:
    """NumPy's arrays and numbers count as tensors."""
    if not isinstance(leaf, np.ndarray | np.generic):
        return leaf
    array = np.array(leaf, order="C")
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    if array.dtype.kind not in "biufc":
        return array.tolist()
    return torch.from_numpy(array.view(array.dtype.str))  # torch takes one of C's two uint64s


def comparable(leaf: Any) -> Any:
    """A tensor, a number, a text or None as it is, and anything else by how it is written."""
    leaf = as_value(leaf)
    if isinstance(leaf, complex):
        return torch.tensor(leaf, dtype=torch.complex128)
    if leaf is None or isinstance(leaf, torch.Tensor | int | float | str | bytes):
        return leaf
    if callable(leaf) and not isinstance(leaf, type):  # a compiler may wrap a function
        return Described("function", "a function")
    kind = type(leaf).__name__
    if isinstance(leaf, Iterator):
        return Described("iterator", "an iterator")
    is_set = isinstance(leaf, set | frozenset)
    text = "{" + ", ".join(sorted(map(repr, leaf))) + "}" if is_set else repr(leaf)
    is_vague = "tensor(" in text  # its digits depend on rounding
    return Described(kind, f"a {kind}" if is_vague else re.sub(r" at 0x[0-9a-f]+", "", text))


def named_like(expected: Observations, actual: Observations, *, arrays_only: bool) -> Observations:
    """A compiler may give a flat list for any structure, and a 0-dim tensor for a number.

    One that gives `arrays_only` may also leave out what is no tensor.
    """
    wanted, given = ([n for n in each if n.place == OUTPUT] for each in (expected, actual))
    if all(names and not names[0].label.isdigit() for names in (wanted, given)):
        return actual
    given = [name for name in given if actual[name] is not None]
    due = [name for name in wanted if expected[name] is not None]
    if arrays_only and len(given) != len(due):
        due = [name for name in due if isinstance(expected[name], torch.Tensor)]
    renamed = {name: expected[name] for name in wanted if name not in due}
    for at, name in enumerate(given):
        own, value = due[at] if at < len(due) else Name(OUTPUT, str(at)), actual[name]
        is_number = isinstance(expected.get(own), int | float) and isinstance(value, torch.Tensor)
        renamed[own] = type(expected[own])(value) if is_number and not value.dim() else value
    return renamed | {name: each for name, each in actual.items() if name.place != OUTPUT}
