"""How far one sweep has come. Batches end out of order, and some are cut short."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

_SMALLEST_BATCH, _BATCH_SECONDS = 96, 2.0


@dataclass
class SweepCursor:
    size: int | None = None  # only a worker can tell
    next: int = 0
    left: list[range] = field(default_factory=list)  # before `next`, and still to do
    taken: list[range] = field(default_factory=list)  # by running batches
    seconds: float = 0.0
    indices: int = 0  # that those seconds went into

    @classmethod
    def resumed(cls, stored: dict[str, Any]) -> SweepCursor:
        return cls(stored["size"], stored["next"], [range(*each) for each in stored["left"]])

    @property
    def stored(self) -> dict[str, Any]:
        left = sorted([each.start, each.stop] for each in (*self.left, *self.taken))
        return {"size": self.size, "next": self.next, "left": left}

    @property
    def has_more(self) -> bool:
        return bool(self.left) or self.size is None or self.next < self.size

    @property
    def done(self) -> int:
        parts = (range(self.next), *self.left, *self.taken)
        begun, *open_ = (len(range(r.start, min(r.stop, self.size or 0))) for r in parts)
        return begun - sum(open_)

    def take(self, most: float) -> range:
        fitting = _BATCH_SECONDS * self.indices / self.seconds if self.seconds else 0
        count = int(min(most, max(_SMALLEST_BATCH, fitting)))
        if self.left:
            whole = self.left.pop(0)
            self.left[:0] = [whole[count:]] if whole[count:] else []
        else:
            whole = range(self.next, self.next + count)
            self.next = whole.stop
        self.taken.append(whole[:count])
        return whole[:count]

    def settle(self, indices: range, stop: int, size: int | None, seconds: float = 0.0) -> None:
        """A batch has got as far as `stop`, in a sweep of that size."""
        self.taken.remove(indices)
        if size and self.size and size != self.size:  # another release has other samples
            self.next, self.left = 0, []
        elif rest := range(stop, min(indices.stop, size or indices.stop)):
            self.left.append(rest)
        self.size = size or self.size
        # Rounds differ much in cost, so the past soon fades.
        self.seconds = self.seconds / 2 + seconds
        self.indices = self.indices // 2 + stop - indices.start
