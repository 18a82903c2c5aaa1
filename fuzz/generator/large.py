"""The large profile: a few cheap ops on inputs of hundreds of megabytes.

These programs are valid by construction. Running each call to find out would cost as much as the
test itself.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

import torch

from corpus.errors import InputError
from corpus.program import Arg, Call, Input, Program, Ref
from fuzz.generator import data
from fuzz.generator.choices import Choices
from fuzz.generator.settings import Settings
from fuzz.generator.table import operator_name

_PERIOD = 65521  # a prime, so that a chunk that lands at the wrong offset holds other values
_MIN_BYTES = 1024

# Each keeps a matrix a matrix, and makes it no larger.
_STEPS: dict[str, Callable[[Ref], tuple[Arg, ...]]] = {
    "aten.add.Tensor": lambda x: (x, 1),
    "aten.mul.Tensor": lambda x: (x, 2),
    "aten.relu.default": lambda x: (x,),
    "aten.abs.default": lambda x: (x,),
    "aten.neg.default": lambda x: (x,),
    "aten.flip.default": lambda x: (x, (0,)),
    "aten.amax.default": lambda x: (x, (1,), True),
    "aten.slice.Tensor": lambda x: (x, 0, 0, 2**63 - 1, 2),
}
_JOINS = ("aten.add.Tensor", "aten.mul.Tensor", "aten.maximum.default")


def check_large(settings: Settings, operators: Collection[str]) -> None:
    names = [operator_name(op) for op in _STEPS]
    if settings.allowed_dtypes == ("bool",) or not any(name in operators for name in names):
        raise InputError(
            f"large programs need a dtype other than bool and one of {', '.join(names)}"
        )
    if settings.large_bytes < _MIN_BYTES:
        raise InputError(f"large programs need a budget of {_MIN_BYTES} bytes or more")


def large_program(choices: Choices, settings: Settings, operators: Collection[str]) -> Program:
    steps = [op for op in _STEPS if operator_name(op) in operators]
    joins = [op for op in _JOINS if operator_name(op) in operators]
    dtypes = [name for name in settings.allowed_dtypes if name != "bool"]
    dtype = getattr(torch, choices.pick(dtypes) if choices.chance(0.4) else dtypes[0])
    count = 2 if joins and choices.chance(0.3) else 1
    capacity = settings.large_bytes // (dtype.itemsize * count)
    columns = choices.pick([n for n in (16, 64, 100, 257, 1024, 4096) if n * 4 <= capacity])
    rows = choices.integer(-(-(capacity + 1) // (4 * columns)), capacity // columns)
    inputs = tuple(
        Input(f"in{at}", (_matrix(choices.below(2**16), rows, columns, dtype),))
        for at in range(count)
    )
    calls = [Call("v0", choices.pick(joins), (Ref("in0"), Ref("in1")))] if count == 2 else []
    length = choices.integer(min(settings.min_ops, 3), min(settings.max_ops, 3))
    while len(calls) < length:
        op = choices.pick(steps)
        calls.append(
            Call(f"v{len(calls)}", op, _STEPS[op](Ref(calls[-1].name if calls else "in0")))
        )
    return Program(inputs, tuple(calls), (Ref(calls[-1].name),))


def _matrix(seed: int, rows: int, columns: int, dtype: torch.dtype) -> torch.Tensor:
    block = data.make(data.ordinary(dtype)[0], seed, (_PERIOD,), dtype)
    matrix = torch.empty(rows, columns, dtype=dtype)
    for chunk in matrix.view(-1).split(_PERIOD):
        chunk.copy_(block[: len(chunk)])
    return matrix
