"""What `fuzz diff` finds. It crosses processes, and needs no torch."""

from __future__ import annotations

from dataclasses import dataclass

from fuzz.oracle.verdict import Outcome

_RAISED = 4.0  # times the usual error


@dataclass(frozen=True)
class Errors:
    """Each is an RMS error against float64, as a share of the result's own RMS."""

    actual: float
    usual: float  # eager's, or that of an ideal conversion to a lower precision


@dataclass(frozen=True)
class Row:
    name: str
    op: str
    outcome: Outcome
    own: Errors | None = None  # on the reference's operands
    total: Errors | None = None  # with all that the layers before it have handed on

    @property
    def inherits(self) -> bool:
        """Whether it is right by itself, and still far off in the whole model."""
        is_off = self.total is not None and self.total.actual > _RAISED * self.total.usual
        return is_off and not self.outcome.is_bug


@dataclass(frozen=True)
class Diffed:
    outcome: Outcome
    spec: str  # empty between two models
    rows: tuple[Row, ...]
    first: int | None  # the row of the first wrong layer
    notes: tuple[str, ...] = ()


def wrong_rows(rows: list[Row]) -> list[int]:
    """In order, but a compiler's habit comes last, as it shows in every layer."""
    wrong = [at for at, row in enumerate(rows) if row.outcome.is_bug]
    return sorted(wrong, key=lambda at: rows[at].outcome.signature.is_habit)
