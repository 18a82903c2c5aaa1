"""The campaign's side of coverage and of seeds: what is kept, what is reached, what comes next."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from corpus.errors import InputError
from corpus.program.outline import NODE, read_outline
from fuzz.aim.places import Place
from fuzz.aim.records import Collection, MutationPlan, MutationResult, Seed
from fuzz.campaign.plan import Plan
from fuzz.campaign.target_run import TargetRun
from fuzz.findings.finding import Finding
from fuzz.findings.store import PROGRAM, Store
from fuzz.host.files import write_atomically

_KEPT = "kept"  # the folder, and the key of the list of our own files in it
_SEEDS_SHARE, _MUTANTS_SHARE = 0.5, 0.15  # of a target's time, unless the campaign is aimed
_SAMPLE, _UNTRIED = 24, 16  # seeds in one batch
_WITH_PATTERNS = {"inductor": "torch", "onnxruntime": "onnx"}  # and the language to meet them in
_LARGEST_SEED = 1 << 20


@dataclass
class _Ground:
    """One target's part."""

    untried: list[Seed]
    collection: Collection = field(default_factory=Collection)
    seconds: float = 0.0
    probes: set[int] = field(default_factory=set)  # that were reached


class Corpus:
    def __init__(self, plan: Plan, store: Store, findings: Callable[[], list[Finding]]) -> None:
        self._plan, self._store, self._findings = plan, store, findings
        self._seeds, self._draw = list(plan.seeds), random.Random(plan.seed)
        self._of_findings: dict[str, Seed | None] = {}
        keeps = plan.places or plan.coverage or any(s.target.without_pass for s in plan.specs)
        self._stored: dict[str, str] = store.state(_KEPT, {}) if keeps else {}
        earlier = self._earlier()
        self._grounds: dict[str, _Ground] = defaultdict(lambda: _Ground([*self._seeds, *earlier]))
        self.aimed: dict[str, set[int]] = defaultdict(set)
        self.reached: dict[str, set[int]] = defaultdict(set)
        self.is_reached = False  # by more than a condition

    def _earlier(self) -> list[Seed]:
        """What an earlier run has kept is run again, since the aimed code may have changed."""
        found = []
        for name, language in self._stored.items():
            with suppress(OSError):
                found.append(Seed((self._store.folder / _KEPT / name).read_bytes(), language))
        return found

    def request(self, run: TargetRun, language: str) -> MutationPlan | None:
        """None if the next batch is to be generated blindly."""
        plan, ground = self._plan, self._grounds[str(run.spec)]
        target = run.spec.target
        is_pass = bool(target.without_pass) and plan.feedback and not plan.settings.large_bytes
        has_patterns = _WITH_PATTERNS.get(target.name) == language and plan.is_open_ended
        is_measured = is_pass or (plan.coverage and plan.is_open_ended)
        measured = target.measured if is_measured else ()
        places = plan.places or tuple(map(Place, measured))
        if language == "python" or not (places or self._seeds or has_patterns or is_pass):
            return None
        seeds = [s for s in (*self._seeds, *self._old_findings(run)) if s.language == language]
        untried = [each for each in ground.untried if each.language == language][-_UNTRIED:]
        is_cheap = has_patterns and language == "onnx"  # a mutant costs less than a new model
        share = _SEEDS_SHARE if self._seeds or is_cheap else _MUTANTS_SHARE
        is_due = (seeds or has_patterns or places) and ground.seconds < share * run.seconds
        if not (plan.places or is_pass or (untried and not measured) or is_due):
            return None
        ground.untried = [each for each in ground.untried if each not in untried]
        sample = self._draw.sample(seeds, min(len(seeds), _SAMPLE))
        kept = (*ground.collection.programs,)
        return MutationPlan(places, kept, (*sample,), (*untried,), bool(plan.places))

    def _old_findings(self, run: TargetRun) -> Iterable[Seed]:
        """Bugs cluster."""
        own = [f for f in self._findings() if f.target == run.spec.target.name and f.reduced]
        for finding in (each for each in own if each.id not in self._of_findings):
            with suppress(InputError):
                nodes = read_outline(self._store.file(finding, PROGRAM))
                language = "onnx" if any(n.kind == NODE for n in nodes) else "torch"
                seed = Seed(self._store.program(finding), language)
                is_graph = nodes and not finding.signature.accepts
                self._of_findings[finding.id] = seed if is_graph else None
        seeds = filter(None, (self._of_findings.get(each.id) for each in own))
        return (each for each in seeds if len(each.program) < _LARGEST_SEED)

    def note(self, run: TargetRun, mutated: MutationResult, seconds: float) -> None:
        ground = self._grounds[str(run.spec)]
        ground.seconds += seconds
        ground.untried += mutated.untried
        ground.probes.update(mutated.probes)
        self.is_reached |= any(map(ground.probes.issuperset, mutated.goals))
        for each in mutated.kept:
            ground.collection.add(each)
        for ours, theirs in ((self.aimed, mutated.aimed), (self.reached, mutated.reached)):
            for path, lines in theirs.items():
                ours[path].update(lines)

    @property
    def counts(self) -> dict[str, int]:
        totals = (sum(map(len, each.values())) for each in (self.reached, self.aimed))
        return dict(zip(("reached", "lines"), totals, strict=True))

    @property
    def unreached(self) -> dict[str, str]:
        """For each file, its lines as ranges."""
        return {
            path: _ranges(sorted(lines), self.reached[path])
            for path, lines in sorted(self.aimed.items())
            if lines - self.reached[path]
        }

    def save(self) -> None:
        """Call it in a transaction. Files that others have put into the folder stay."""
        if not self.aimed:
            return
        grounds, folder = self._grounds.values(), self._store.folder / _KEPT
        programs = (p for each in grounds for p in (*each.collection.programs, *each.untried))
        now = {f"{each.name}.safetensors": each for each in programs}
        for name in now.keys() - self._stored.keys():
            write_atomically(folder / name, now[name].program)
        for name in self._stored.keys() - now.keys():
            (folder / name).unlink(missing_ok=True)
        self._stored = {name: each.language for name, each in now.items()}
        self._store.set_state(_KEPT, self._stored)
        if self._plan.places:
            self._store.set_state("aim", {**self.counts, "unreached": self.unreached})


def _ranges(lines: list[int], reached: set[int]) -> str:
    """Aimed lines that follow each other make one range, whatever lies between them."""
    runs: list[list[int]] = [[]]
    for line in lines:
        if line in reached:
            runs.append([])
        else:
            runs[-1].append(line)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs if run)
