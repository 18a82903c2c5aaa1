"""Feedback from one target that steers generation."""

from __future__ import annotations

from collections.abc import Sequence

from corpus.program import Call
from corpus.tensors import dtype_name
from fuzz.generator.builder import Value
from fuzz.generator.table import operator_name


class Guide:
    """What a target lacks or is known to fail on."""

    def __init__(self) -> None:
        self._weights: dict[tuple[str, str | None], float] = {}

    def avoid(self, operator: str, dtype: str | None = None, weight: float = 0) -> None:
        """Scale the odds of an operator: 0 is never, and 1 lifts an earlier call.

        `dtype` narrows this to calls whose first tensor operand has it. The condition of `where`
        does not count as an operand. Any spelling of the operator will do: `add`, `add_` or
        `aten.add.Tensor`.
        """
        self._weights[operator_name(operator), dtype] = min(max(weight, 0), 1)

    def forbids(self, operator: str) -> bool:
        return self._weights.get((operator, None)) == 0

    def odds_of(self, operator: str) -> float:
        return self._weights.get((operator, None), 1)

    def odds(self, call: Call, operands: Sequence[Value]) -> float:
        name = operator_name(call.op)
        data = operands[1:] if name == "where" else operands
        dtype = data[0].dtype if data else call.kwargs.get("dtype")
        weight = self._weights.get((name, None), 1)
        return min(weight, self._weights.get((name, dtype_name(dtype)), 1)) if dtype else weight
