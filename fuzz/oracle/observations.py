"""What a caller can see of a run, each thing under a name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch

from corpus.leaves import leaves

OUTPUT, INPUT, BUFFER, GRADIENT, VARIABLE = "output", "input", "buffer", "gradient", "variable"
ERROR = "error"  # whether a call raised one


class Name(NamedTuple):
    """`label` is a position such as "0", a path such as "['logits']", or an attribute's name."""

    place: str
    label: str
    call: int = 0  # in a script, which of its compiled calls and backward passes, from 0


Observations = dict[Name, Any]


def numbered(place: str, values: Iterable[Any]) -> Observations:
    return {Name(place, str(at)): each for at, each in enumerate(values)}


def outputs(result: Any) -> Observations:
    """By their paths if the result has keys or fields, and else in order."""
    found = [(path, as_value(leaf)) for path, leaf in leaves(result)]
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
    return torch.from_numpy(array) if array.dtype.kind in "biufc" else array.tolist()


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
