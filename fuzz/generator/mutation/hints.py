"""What some code of a compiler suggests about the programs that get through it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import torch

from corpus.program import Arg
from fuzz.generator import ops  # noqa: F401  (importing it fills the table)
from fuzz.generator.settings import DTYPES
from fuzz.generator.table import TABLE, operator_name

# What compilers call an op that programs call otherwise.
_SPELLINGS = {
    "convertelementtype": "to",
    "tocopy": "to",
    "cast": "to",
    "convolution": "conv2d",
    "conv": "conv2d",
    "truediv": "div",
    "iota": "arange",
    "unsafeview": "view",
    "batchnormlegitnotraining": "batch_norm",
    "maxpool2dwithindices": "max_pool2d",
}
ANY_OP = "ops"  # stands for the name of any op, among the words of a condition
_DTYPE_NAMES = {"half": "float16", "double": "float64", "long": "int64"}


@dataclass(frozen=True)
class Tree:
    """A pattern: one of some ops, on the results of further patterns."""

    ops: tuple[str, ...]
    operands: tuple[Tree, ...] = ()
    literals: tuple[tuple[int | str, Arg], ...] = ()  # each with its parameter's place or name
    functions: tuple[str, ...] = ()  # those of the compiler that run on a match


@dataclass(frozen=True)
class Hints:
    """What is repeated is drawn more often."""

    ops: tuple[str, ...] = ()  # an operator, or with a dot one overload of it: `sum.dim_IntList`
    chain: tuple[str, ...] = ()  # ops, as one function names them
    numbers: tuple[float, ...] = ()
    dtypes: tuple[torch.dtype, ...] = ()
    words: tuple[str, ...] = ()  # names of attributes, and short strings
    pressing: tuple[str, ...] = ()  # the words of the condition at hand
    trees: tuple[Tree, ...] = ()
    matched: tuple[str, ...] = ()  # the ops on which a pass has fired. They are then to be varied

    def __add__(self, other: Hints) -> Hints:
        return Hints(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __mul__(self, times: int) -> Hints:
        return Hints(*(v if k == "chain" else v * times for k, v in vars(self).items()))


def _bare(name: str) -> str:
    return re.sub(r"^_?native_|_", "", name).lower()


@cache
def _operators(language: str) -> dict[str, str]:
    if language == "onnx":
        from fuzz.generator.onnx.grow import operators

        return {_bare(name): name for name in operators()}
    return {_bare(name): name for name, each in TABLE.items() if not each.is_recipe} | _SPELLINGS


def op_named(name: str, overload: str = "", language: str = "torch") -> str | None:
    """The generator's op for any spelling: `relu_`, `ReLU`, `_softmax`, `native_layer_norm`."""
    found = _operators(language).get(_bare(name))
    is_exact = found == operator_name(name) and hasattr(
        getattr(torch.ops.aten, name, None), overload
    )
    return f"{name}.{overload}" if is_exact and language == "torch" else found


def dtypes_named(words: Iterable[str]) -> tuple[torch.dtype, ...]:
    names = (_DTYPE_NAMES.get(word, word) for word in words)
    return tuple(getattr(torch, name) for name in names if name in DTYPES)
