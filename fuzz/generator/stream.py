"""An endless, reproducible sequence of programs."""

from __future__ import annotations

from dataclasses import replace

from corpus.program import Program
from corpus.program.eager import Step, execute
from fuzz.generator.bury import bury
from fuzz.generator.choices import SeededChoices
from fuzz.generator.grow import generate, operators, plan
from fuzz.generator.guide import Guide
from fuzz.generator.settings import Settings

__all__ = ["Guide", "Stream", "bury", "operators"]


class Stream:
    """Raises `InputError` for settings that name an unknown op or that no program fits."""

    def __init__(self, settings: Settings | None = None, step: Step = execute) -> None:
        self.settings = settings or Settings()
        self._plan = replace(plan(self.settings), step=step)

    def program(self, seed: int, index: int, guide: Guide | None = None, other: int = 0) -> Program:
        """Without a guide, this depends on the settings and the numbers alone.

        `other` picks among further programs that could take the place of this index's own.
        """
        return generate(SeededChoices(seed, index, *[other][:other]), self._plan, guide)
