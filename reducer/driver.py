"""The search that all passes share: delta debugging, bisection, the cache and the budget."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from corpus.errors import InputError
from reducer import python
from reducer.moves import Choices, Detour, Ladder, Language, Move, Pass, Program, Subsets
from reducer.order import ATEN
from reducer.passes import PASSES

Judge = Callable[[Sequence[Program]], Sequence[bool]]
Progress = Callable[[Program, int, str], None]

# How far above a rung that eager rejects to look for one that it takes.
_RUNGS_SCANNED = 8


@dataclass(frozen=True)
class Reduction:
    """`finished` is false when time ran out before the passes did."""

    program: Program
    checks: int
    finished: bool


def search(
    program: Program,
    judge: Judge,
    *,
    width: int = 1,
    seconds: float | None = None,
    on_progress: Progress | None = None,
    passes: Sequence[Pass] | None = None,
    language: Language | None = None,
) -> Reduction:
    """Shrink a failing program. `judge` says which of up to `width` candidates still fail.

    `on_progress` gets the best program, the checks so far and the pass's name after each batch.
    """
    passes = _defaults(program)[0] if passes is None else passes
    language = language or _defaults(program)[1]
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    court = _Court(judge, max(width, 1), deadline, language)
    state = _Search(program, court, on_progress or (lambda *_: None))
    try:
        state.run(passes)
    except _OutOfTimeError:
        return Reduction(state.best, court.checks, finished=False)
    return Reduction(state.best, court.checks, finished=True)


def _defaults(program: Program) -> tuple[Sequence[Pass], Language]:
    if program.is_python:
        return python.PASSES, python.PYTHON
    if not program.is_onnx:
        return PASSES, ATEN
    from reducer import onnx  # it needs an extra

    return onnx.PASSES, onnx.ONNX


class _OutOfTimeError(Exception):
    pass


@dataclass
class _Court:
    """The judge, with its cache and its budget."""

    judge: Judge
    width: int
    deadline: float
    language: Language
    checks: int = 0
    verdicts: dict[Hashable, bool] = field(default_factory=dict)

    def watch_clock(self) -> None:
        if time.monotonic() >= self.deadline:
            raise _OutOfTimeError

    def decide(self, candidates: Sequence[Program]) -> list[bool]:
        prints = [self.language.fingerprint(each) for each in candidates]
        new = {
            p: each for p, each in zip(prints, candidates, strict=True) if p not in self.verdicts
        }
        if new:
            self.watch_clock()
            self.verdicts.update(zip(new, self.judge(list(new.values())), strict=True))
            self.checks += len(new)
        return [self.verdicts[each] for each in prints]


@dataclass
class _Search:
    best: Program
    court: _Court
    on_progress: Progress
    _pass_name: str = ""
    _refused: set[Hashable] = field(default_factory=set)
    _climbed: set[Hashable] = field(default_factory=set)

    def run(self, passes: Sequence[Pass]) -> None:
        """Go round the passes until each has seen the best program and left it as it was."""
        idle, turn = 0, 0
        while idle < len(passes):
            before = self.best
            self._run_pass(passes[turn % len(passes)])
            idle, turn = idle + 1 if self.best is before else 0, turn + 1

    def _run_pass(self, propose: Pass) -> None:
        self._pass_name = propose.__name__
        done: set[Hashable] = set()
        while True:
            before = self.best
            for move in propose(before):
                if move.key not in done:
                    done.add(move.key)
                    self._play(move, propose)
                    if self.best is not before:
                        break
            else:
                return

    def _play(self, move: Move, propose: Pass) -> None:
        match move:
            case Choices():
                self._choose(move)
            case Subsets():
                self._split(move, propose)
            case Ladder():
                self._climb(move)
            case Detour():
                self._detour(move)

    def _choose(self, move: Choices) -> None:
        options, before = deque(move.options), self.best
        while options and self.best is before:
            batch: dict[Hashable, Program] = {}
            while options and len(batch) < self.court.width:
                option = options.popleft()
                if candidate := self._offer(move, option):
                    batch[option] = candidate
            self._try(move, batch)

    def _split(self, move: Subsets, propose: Pass) -> None:
        """Delta debugging: a chunk that is refused comes back as two halves, after its peers."""
        chunks = deque([tuple(move.sites)])

        def halve(chunk: tuple[Hashable, ...]) -> None:
            if len(chunk) > 1:
                chunks.extend([chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]])

        while chunks:
            before, alive = self.best, set(move.sites)
            batch: dict[Any, Program] = {}
            while chunks and len(batch) < self.court.width:
                chunk = tuple(site for site in chunks.popleft() if site in alive)
                if chunk and (candidate := self._offer(move, chunk)):
                    batch[chunk] = candidate
                else:
                    halve(chunk)
            for (chunk, candidate), fails in zip(
                batch.items(), self._try(move, batch), strict=True
            ):
                if not fails:
                    halve(chunk)
                elif candidate is not self.best:
                    chunks.appendleft(chunk)  # it lost to another in its batch; try it on top
            if self.best is not before:
                again = next((each for each in propose(self.best) if each.key == move.key), None)
                if not isinstance(again, Subsets):
                    return
                move = again

    def _climb(self, move: Ladder) -> None:
        low, high = move.rungs.start, move.rungs.stop  # the answer is in low..high, both included
        identity = (self._pass_name, move.key)
        # A ladder that was climbed before is most likely still at its threshold.
        hints = [high - 1] if identity in self._climbed else []
        hints += [low, low + 1] if move.bold else []
        self._climbed.add(identity)
        while low < high:
            hints = [rung for rung in hints if low <= rung < high]
            if move.bold and high == move.rungs.stop and 4 < high - low < low:
                hints = [high - 1]  # nothing in the lower half fails, so maybe nothing does
            rungs = hints[: self.court.width] or _spread(low, high, self.court.width)
            del hints[: self.court.width]
            found = {rung: self._rung_from(move, rung, high) for rung in sorted(rungs)}
            batch = {rung: candidate for rung, candidate in found.values() if candidate}
            verdicts = dict(zip(batch, self._adopt_first(list(batch.values())), strict=True))
            high = min([high, *(rung for rung, fails in verdicts.items() if fails)])
            for asked, (rung, candidate) in found.items():
                if candidate is None and rung == high - 1:
                    high = min(high, max(asked, low))  # nothing up there runs, so look below
                elif rung < high:
                    low = max(low, rung + 1)

    def _rung_from(self, move: Ladder, first: int, high: int) -> tuple[int, Program | None]:
        for rung in range(first, min(first + _RUNGS_SCANNED, high)):
            if candidate := self._admit(partial(move.build, rung)):
                break
        return rung, candidate

    def _detour(self, move: Detour) -> None:
        if (memo := self._memo(move, None)) in self._refused:
            return
        self._refused.add(memo)
        start = self._admit(move.build, must_shrink=False)
        if start is None:
            return
        (fails,) = self.court.decide([start])
        self._report()
        if fails:
            aside = replace(self, best=start, _refused=set(), _climbed=set())
            aside.on_progress = lambda *_: self._report()
            aside.run(move.passes)
            if self.court.language.size(aside.best) < self.court.language.size(self.best):
                self.best = aside.best
                self._report()

    def _memo(self, move: Move, what: Hashable) -> Hashable:
        return self._pass_name, move.key, what, hash(tuple(self.court.language.parts(self.best)))

    def _offer(self, move: Choices | Subsets, what: Any) -> Program | None:
        if move.settled and self._memo(move, what) in self._refused:
            return None
        return self._admit(partial(move.build, what))

    def _admit(
        self, build: Callable[[], Program | None], must_shrink: bool = True
    ) -> Program | None:
        """The candidate, if it is worth a check."""
        self.court.watch_clock()
        language = self.court.language
        try:
            candidate = build()
            if candidate is None or not language.whole(candidate):
                return None
            candidate = language.tidy(candidate)
            if must_shrink and language.size(candidate) >= language.size(self.best):
                return None
            new_hazards = language.hazards(candidate) - language.hazards(self.best)
        except (InputError, RuntimeError):  # torch lacks many functions for its rarer dtypes
            return None
        is_shorter = len(language.parts(candidate)) < len(language.parts(self.best))
        return candidate if is_shorter or not new_hazards else None

    def _try(self, move: Choices | Subsets, batch: dict[Hashable, Program]) -> list[bool]:
        memos = [self._memo(move, what) for what in batch]
        verdicts = self._adopt_first(list(batch.values()))
        if move.settled:
            self._refused.update(m for m, fails in zip(memos, verdicts, strict=True) if not fails)
        return verdicts

    def _adopt_first(self, candidates: Sequence[Program]) -> list[bool]:
        before = self.best, self.court.checks
        verdicts = self.court.decide(candidates)
        if any(verdicts):
            self.best = candidates[[bool(each) for each in verdicts].index(True)]
        if (self.best, self.court.checks) != before:
            self._report()
        return verdicts

    def _report(self) -> None:
        self.on_progress(self.best, self.court.checks, self._pass_name)


def _spread(low: int, high: int, count: int) -> list[int]:
    """Rungs that split a range about evenly, or by magnitude when it is wide: low rungs cost less.

    They are round in binary, so that a failure at multiples of a vector's width is not missed.
    """
    shares = [(step + 1) / (count + 1) for step in range(count)]
    if high > 16 * (least := max(low, 1)):
        rungs = [2 ** round(math.log2(least ** (1 - share) * high**share)) for share in shares]
    else:
        unit = 1 << max(((high - low) // (count + 1) // 2).bit_length() - 1, 0)
        rungs = [(int(low + (high - low) * share) + unit // 2) // unit * unit for share in shares]
    return sorted({min(max(rung, low), high - 1) for rung in rungs})
