"""Picks, of several programs, the one that tries the most that a target has not seen yet.

A program takes milliseconds to generate and up to seconds to compile, so it pays to be choosy.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

from corpus.program import PYTHON, Program
from corpus.program.dtypes import DTYPE_TRAITS
from fuzz.generator import ops  # noqa: F401  (importing it fills the table)
from fuzz.generator.onnx import is_onnx_name
from fuzz.generator.table import CORE, RARE, TABLE, operator_name
from fuzz.triage.site import Site

Combination = tuple[str, ...]  # an op, and some of the conditions under which it is called

# How likely a bug is to lie in an op under one condition, under two, or after some other op.
_ONE, _TWO, _AFTER = 1.0, 0.4, 0.1
_FADING = 0.5  # what is left of those odds each time that it is tried
_FIXED_OPS = 6  # a compile's fixed cost, in ops
_DYNAMIC_COST = 2  # symbolic sizes slow every stage down
# Backward passes and recompiles take time that grows faster than the graph, and their bugs need few
# ops. The bonus keeps a small such program as attractive as a large flat one.
_SURROUNDED_OPS, _SURROUNDED_BONUS = 8, 0.6
_VECTOR_ROW = 16
_AFTER_REFUSAL, _BENEFIT_OF_DOUBT = 0.3, 4
_NAMED_BY_DTYPE = DTYPE_TRAITS - {"integer", "half"}  # those two are shared by several dtypes


class Tried:
    """What has been tried on one target."""

    def __init__(self) -> None:
        self._times: Counter[Combination] = Counter()
        self._supported: dict[tuple[str, str], bool] = {}  # by op and dtype
        self._answers: Counter[tuple[str, bool, bool]] = Counter()  # by `_sort_of`, and answer

    def promise(self, program: Program, found: Sequence[Site]) -> float:
        """How much is to be learnt from these calls of a program, for what they cost."""
        combinations = dict(_combinations(program, found))
        odds = sum(odds * _FADING ** self._times[each] for each, odds in combinations.items())
        cost: float = (_FIXED_OPS + len(found)) * (_DYNAMIC_COST if program.is_dynamic else 1)
        if not program.is_flat:
            cost *= (1 + (len(found) / _SURROUNDED_OPS) ** 2) * _SURROUNDED_BONUS
        return odds * math.prod(map(self._odds_of_support, found)) / cost

    def _odds_of_support(self, site: Site) -> float:
        """What is new is often what the target lacks, and a refused program tries nothing."""
        if (known := self._supported.get((site.op, site.dtype))) is not None:
            return 1 if known else _AFTER_REFUSAL
        yes, no = (self._answers[*_sort_of(site), answer] for answer in (True, False))
        return (yes + _BENEFIT_OF_DOUBT) / (yes + no + _BENEFIT_OF_DOUBT)

    def note_support(self, site: Site, supported: bool) -> None:
        cell = site.op, site.dtype
        self._answers[*_sort_of(site), supported] += cell not in self._supported
        self._supported[cell] = supported or self._supported.get(cell, False)

    def note(self, program: Program, found: Sequence[Site]) -> None:
        self._times.update({each for each, _ in _combinations(program, found)})


@cache
def _table(is_onnx: bool) -> Mapping[str, Any]:
    if not is_onnx:
        return TABLE
    from fuzz.generator.onnx import grow

    return grow.TABLE


def _weight(site: Site) -> int:
    entry = _table(is_onnx_name(site.op)).get(operator_name(site.op))
    return min(entry.weight, CORE) if entry else RARE


def _sort_of(site: Site) -> tuple[str, bool]:
    return site.dtype, _weight(site) == RARE


def _surroundings(program: Program) -> Iterator[tuple[Combination, float]]:
    """What the caller does and what Python stands around the ops, alone and in pairs."""
    kinds = {act.kind for act in program.acts}
    kinds |= {block.kind for call in program.calls for block in call.blocks}
    kinds |= {call.operator for call in program.calls if call.namespace == PYTHON}
    for count, odds in ((1, _ONE), (2, _TWO)):
        for chosen in combinations(sorted(kinds), count):
            yield ("around", *chosen), CORE * odds


def _combinations(program: Program, found: Sequence[Site]) -> Iterator[tuple[Combination, float]]:
    """A bug in an op that every model has matters more than one in the long tail."""
    yield from _surroundings(program)
    by_name, constants = {site.name: site for site in found}, set[str]()
    for call in program.calls:
        operands = [ref.name for ref in call.refs()]
        if not call.is_op or constants.issuperset(operands):
            constants.add(call.name)
        if (site := by_name.get(call.name)) is None:
            continue
        weight, makers = _weight(site), [by_name[name] for name in operands if name in by_name]
        conditions = sorted(
            {
                *(site.traits - _NAMED_BY_DTYPE),
                *([site.dtype] if site.dtype != "float32" else []),
                *(["vector row"] if site.row >= _VECTOR_ROW else []),
                *("constant" for each in makers if each.name in constants),
            }
        )
        for count, odds in enumerate((_ONE, _ONE, _TWO)):
            for chosen in combinations(conditions, count):
                yield (site.op, *chosen), weight * odds
        for maker in makers:
            yield (site.op, "after", maker.operator), weight * _AFTER
