"""Feedback from one target that steers generation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from corpus.eager import evaluate, execute, tensors_in
from corpus.errors import InvalidProgramError
from corpus.program import Call, Program
from corpus.tensors import dtype_name
from fuzz.generator.builder import Value
from fuzz.generator.table import operator_name

_LEAST_INTEREST = 0.2
_MAX_RECORDED_ELEMENTS = 1 << 20


class Guide:
    """What a target lacks or is known to fail on, and what has been tried on it."""

    def __init__(self) -> None:
        self._weights: dict[tuple[str, str | None], float] = {}
        self._tried: Counter[tuple[Any, ...]] = Counter()

    def record(self, program: Program) -> None:
        """Count a program's calls as tried, so that later programs lean toward other ones."""
        producers = {call.name: call.operator for call in program.calls}

        def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            sources = [producers.get(ref.name, "input") for ref in call.refs()]
            self._tried.update(_traits(call, tensors_in(args), sources))
            return execute(call, args, kwargs)

        if program.elements <= _MAX_RECORDED_ELEMENTS:
            with suppress(InvalidProgramError):
                evaluate(program, step=step)

    def interest(self, call: Call, operands: Sequence[Value]) -> float:
        """The odds of keeping a call: 1 if something about it is new, and less the more it ran."""
        tensors, sources = [x.tensors[0] for x in operands], [x.producer for x in operands]
        times = min(self._tried[each] for each in _traits(call, tensors, sources))
        return max(1 / (1 + times), _LEAST_INTEREST)

    def avoid(self, operator: str, dtype: str | None = None, weight: float = 0) -> None:
        """Scale the odds of an operator: 0 is never, and 1 lifts an earlier call.

        `dtype` narrows this to calls whose first tensor operand has it. The condition of `where`
        does not count as an operand. Any spelling of the operator will do: `add`, `add_` or
        `aten.add.Tensor`.
        """
        self._weights[operator_name(operator), dtype] = min(max(weight, 0), 1)

    def forbids(self, operator: str) -> bool:
        return self._weights.get((operator, None)) == 0

    def odds(self, call: Call, operands: Sequence[Value]) -> float:
        name = operator_name(call.op)
        data = operands[1:] if name == "where" else operands
        dtype = data[0].dtype if data else call.kwargs.get("dtype")
        weight = self._weights.get((name, None), 1)
        return min(weight, self._weights.get((name, dtype_name(dtype)), 1)) if dtype else weight


def _traits(call: Call, tensors: Sequence[Any], sources: Sequence[str]) -> list[tuple[Any, ...]]:
    """The op with its dtypes and kinds of argument, and with the op that feeds it."""
    kinds = (*map(type, call.args), *call.kwargs)
    return [(call.op, *(x.dtype for x in tensors[:2]), kinds), (*sources[:1], call.operator)]
