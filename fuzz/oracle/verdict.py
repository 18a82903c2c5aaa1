"""What checking one case on one target comes to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

BUGS = ("mismatch", "crash", "timeout")
VERDICTS = ("ok", *BUGS, "unsupported", "unstable", "invalid")


@dataclass(frozen=True)
class Difference:
    """The first way in which a target's results differ from eager's."""

    kind: str  # "count", "type", "shape", "dtype", "values", or "value" for what is no number
    place: str  # "output", or the "input" or "buffer" that is written in place
    index: int
    expected: str
    actual: str
    binding: int = 0
    # The rest describes a difference in values. `position` is the worst element.
    wrong: int = 0
    total: int = 0
    position: tuple[int, ...] = ()
    excess: float | None = None  # the error as a multiple of what rounding allows
    eager_error: float | None = None  # against float64
    target_error: float | None = None
    tolerance: float = 0.0  # a correct result lies this near to eager's
    whole: bool = True  # whether `tolerance` tells right from wrong for all elements, or only one
    # Every place whose values may be wrong, counting the outputs and then the arguments.
    suspects: tuple[int, ...] = ()
    label: str = ""  # its key or its name, where an index would not tell which it is

    @property
    def subject(self) -> str:
        return f"{self.place} {self.label or self.index}"

    def __str__(self) -> str:
        where = self.subject + (" at the other sizes" if self.binding else "")
        if self.kind == "count":
            return f"{self.actual} outputs, expected {self.expected}"
        if self.kind != "values":
            return f"{where} has {self.kind} {self.actual}, expected {self.expected}"
        text = (
            f"{where}: {self.wrong} of {self.total} elements differ; at {list(self.position)} "
            f"got {self.actual}, expected {self.expected}"
        )
        if self.excess is not None:
            text += f" ({self.excess:.3g} times what rounding allows)"
        return text


@dataclass(frozen=True)
class Outcome:
    """A verdict with its evidence. Two failures with one `signature` look like the same bug."""

    verdict: str
    detail: str = ""
    stage: str = ""
    signature: str = ""
    log: str = ""
    difference: Difference | None = None
    # torch.export fixed a dynamic dim or ruled a binding out, so only the first sizes were run.
    static: bool = False
    # The failure is that of the float64 calls behind these outputs, when checked on their own.
    isolated: tuple[int, ...] = ()

    @property
    def is_bug(self) -> bool:
        return self.verdict in BUGS

    def __str__(self) -> str:
        return f"{self.verdict}: {self.detail}" if self.detail else self.verdict

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Outcome:
        difference = data.get("difference")
        if difference:
            tuples = {key: tuple(difference.get(key, ())) for key in ("position", "suspects")}
            difference = Difference(**{**difference, **tuples})
        isolated = tuple(data.get("isolated", ()))
        return cls(**{**data, "difference": difference, "isolated": isolated})


class Verdict(str):
    """What `fuzz.check` returns: one of `VERDICTS`, with the reason attached."""

    verdict: str
    detail: str
    is_bug: bool

    def __new__(cls, outcome: Outcome) -> Verdict:
        self = super().__new__(cls, outcome.verdict)
        self.verdict, self.detail, self.is_bug = outcome.verdict, outcome.detail, outcome.is_bug
        return self
