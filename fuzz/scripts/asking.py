"""What can be asked about a script, and the answer. Both cross processes, and need no torch."""

from __future__ import annotations

from dataclasses import dataclass, field

from fuzz.confinement.footprint import Touch
from fuzz.oracle.verdict import Outcome


@dataclass(frozen=True)
class Ask:
    backend: str = ""  # in place of the script's own
    settings: dict[str, bool] = field(default_factory=dict)  # of Inductor
    triton: dict[str, str] = field(default_factory=dict)  # the target's options, if it says so
    twin_only: bool = False
    printed_only: bool = False  # run it once, and judge nothing
    # For a reduction: the script must call this, and must fail by itself. Else it is not judged.
    what: str = ""
    must_fail: bool = False
    warm: bool = False  # many more will follow, so it pays to warm the compiler up
    measures: bool = False  # say how close a result is that needs no judging
    notes_files: bool = False  # give its footprint


@dataclass(frozen=True)
class Judged:
    outcome: Outcome
    target: str = ""  # the compiler of the call that differs, or else of the last
    event: int | None = None  # which differs, or the one that the script did not get to
    lines: tuple[int, ...] = ()  # of that call, and of the script's own failure
    what: str = ""  # is called there
    earlier: int = 0  # how many calls of it came before
    ending: str = ""  # the type of the exception that ends the script, if one does
    calls: int = 0
    # The entry points that no twin could replace, so that their work was not compared.
    unreplaced: tuple[str, ...] = ()
    is_silent: bool = False  # it fails without a word
    notes: tuple[str, ...] = ()
    printed: str = ""
    footprint: tuple[Touch, ...] = ()
