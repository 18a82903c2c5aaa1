"""Picks the next program to check, and cuts out of it what is known to fail or to be lacking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from corpus.errors import InvalidProgramError
from corpus.program import Program
from corpus.program.edit import without
from fuzz.steering.known import Triggers
from fuzz.steering.novelty import Tried
from fuzz.triage.site import Site
from fuzz.triage.traits import sites

UNSTEERED = 0.02  # the share of programs that tests whether what is avoided still deserves it
Candidate = tuple[Program, list[Site]]


@dataclass(frozen=True)
class Chooser:
    tried: Tried
    lacking: frozenset[tuple[str, str]]
    avoided: Triggers

    def choose(self, candidates: Sequence[Candidate], steers: bool) -> Candidate | None:
        """None if nothing is left of the best."""
        choosy, options = len(candidates) > 1, []
        for program, found in candidates:
            names = self._to_avoid(found) if steers else set()
            kept = [site for site in found if site.name not in names]
            options.append((choosy and self.tried.promise(program, kept), program, found, names))
        _, program, found, names = max(options, key=itemgetter(0))
        if names:
            if (rest := without(program, names)) is None:
                return None
            try:
                program, found = rest, sites(rest)
            except InvalidProgramError:
                return None
        if choosy:
            self.tried.note(program, found)
        return program, found

    def _to_avoid(self, found: list[Site]) -> set[str]:
        lacking = {
            s.name for s in found if {(s.op, s.dtype), (s.op, ""), ("", s.dtype)} & self.lacking
        }
        return lacking.union(*(names for _, names in self.avoided.within(found)))
