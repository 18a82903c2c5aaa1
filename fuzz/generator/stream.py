"""An endless, reproducible sequence of programs."""

from __future__ import annotations

from collections.abc import Iterator

from corpus.program import Program
from fuzz.generator.bury import bury
from fuzz.generator.choices import SeededChoices
from fuzz.generator.grow import generate, operators, plan
from fuzz.generator.guide import Guide
from fuzz.generator.settings import Settings

__all__ = ["Guide", "Stream", "bury", "operators"]


class Stream:
    """Raises `InputError` for settings that name an unknown op or that no program fits."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self._plan = plan(self.settings)

    def program(self, seed: int, index: int, guide: Guide | None = None) -> Program:
        """Without a guide, this depends on the settings, the seed and the index alone."""
        return generate(SeededChoices(seed, index), self._plan, guide)

    def candidates(
        self, seed: int, index: int, count: int, guide: Guide | None = None
    ) -> Iterator[Program]:
        """The program of this index, and others that could take its place."""
        yield self.program(seed, index, guide)
        for number in range(1, count):
            yield generate(SeededChoices(seed, index, number), self._plan, guide)
