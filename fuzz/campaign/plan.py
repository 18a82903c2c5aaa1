"""What a campaign has been asked to do."""

from __future__ import annotations

from dataclasses import dataclass, field

from fuzz.aim.places import Place
from fuzz.aim.records import Seed
from fuzz.findings.ignore import IgnoreRule
from fuzz.generator import Settings
from fuzz.targets import Spec
from fuzz.workers.sandbox import Limits


@dataclass(frozen=True)
class Plan:
    specs: tuple[Spec, ...]
    settings: Settings
    limits: Limits = field(default_factory=Limits)
    seconds: float | None = None
    cases: int | None = None
    seed: int | None = None
    feedback: bool = True
    pack: int = 0  # 0 fits the size to the failure rate
    finite_only: bool = False
    reduce_seconds: float = 600.0
    ignore: tuple[IgnoreRule, ...] = ()
    places: tuple[Place, ...] = ()  # what it is aimed at
    seeds: tuple[Seed, ...] = ()
    only_sweeps: bool = False
    coverage: bool = False  # of the whole compiler, where it is not aimed

    @property
    def is_open_ended(self) -> bool:
        """Whether nothing narrows it, so that it may spend its time on whatever finds bugs."""
        settings = self.settings
        is_narrowed = settings.ops or settings.features or settings.large_bytes or self.places
        return self.feedback and self.cases is None and not is_narrowed
