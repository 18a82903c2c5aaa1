"""The contract between passes and the driver.

A pass is a function from a program to the moves that might shrink it. It never calls the judge,
keeps no state and changes no tensor. It need not be right: the driver throws away a candidate that
cannot be built, that eager rejects or that is no smaller, before it costs a check.

After each gain the driver asks the pass again, so a move's `key` and its sites must name the same
things in the smaller program. A move that is `settled` claims that its answer depends on the ops
alone, so a refusal is not asked again until they change.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

Program = Any  # a `corpus.Program`, or whatever else a `Language` describes


@dataclass(frozen=True)
class Choices:
    """Alternatives, best first. The first that still fails is taken."""

    key: Hashable
    options: Sequence[Any]
    build: Callable[[Any], Program | None]
    settled: bool = False


@dataclass(frozen=True)
class Subsets:
    """One edit at many sites: tried at all of them, then at halves, down to single sites."""

    key: Hashable
    sites: Sequence[Hashable]
    build: Callable[[Sequence[Any]], Program | None]
    settled: bool = False


@dataclass(frozen=True)
class Ladder:
    """Ever larger candidates, bisected for the lowest rung that fails.

    The program itself stands just above the last rung. With `bold`, the two lowest go first.
    """

    key: Hashable
    rungs: range
    build: Callable[[int], Program | None]
    bold: bool = False


@dataclass(frozen=True)
class Detour:
    """A larger program, which is worth having only if `passes` then make it smaller than before."""

    key: Hashable
    build: Callable[[], Program | None]
    passes: Sequence[Pass]


Move = Choices | Subsets | Ladder | Detour
Pass = Callable[[Program], Iterable[Move]]


@dataclass(frozen=True)
class Language:
    """All that the driver knows about a kind of program.

    `size` orders programs. `fingerprint` is equal for programs that differ only in names.
    `hazards` runs a program, raises `InvalidProgramError` if it cannot, and names what in it tends
    to trip other bugs. A candidate may bring in a new hazard only if it has fewer ops.
    `tidy` is applied to every candidate, for what is a matter of form and not worth a check.
    `parts` are what a settled move depends on, and a candidate that is not `whole` is dropped.
    """

    size: Callable[[Program], tuple[float, ...]]
    fingerprint: Callable[[Program], Hashable]
    hazards: Callable[[Program], frozenset[str]]
    tidy: Callable[[Program], Program] = lambda program: program
    parts: Callable[[Program], Sequence[str]] = lambda program: [call.op for call in program.ops]
    whole: Callable[[Program], object] = lambda program: program.outputs
