"""An endless, reproducible sequence of programs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from corpus.onnx.recognise import require_onnx
from corpus.program import Program
from corpus.program.eager import Step, execute
from fuzz.generator.bury import bury
from fuzz.generator.choices import SeededChoices
from fuzz.generator.grow import generate, operators, plan
from fuzz.generator.guide import Guide
from fuzz.generator.python import grow as python
from fuzz.generator.settings import Settings

__all__ = ["Guide", "Stream", "bury", "maker", "operators"]

Maker = Callable[..., Program]  # takes `choices` and, if there is one, `guide`


def maker(settings: Settings, step: Step = execute) -> Maker:
    """What makes programs in the settings' language. `step` runs each PyTorch call."""
    if settings.language == "python":
        return partial(python.generate, plan=python.plan(settings))
    if settings.language != "onnx":
        return partial(generate, plan=replace(plan(settings), step=step))
    require_onnx()
    from fuzz.generator.onnx import grow

    return partial(grow.generate, plan=grow.plan(settings))


class Stream:
    """Raises `InputError` for settings that name an unknown op or that no program fits."""

    def __init__(self, settings: Settings | None = None, step: Step = execute) -> None:
        self.settings = settings or Settings()
        self._make = maker(self.settings, step)

    def program(self, seed: int, index: int, guide: Guide | None = None, other: int = 0) -> Program:
        """Without a guide, this depends on the settings and the numbers alone.

        `other` picks among further programs that could take the place of this index's own.
        """
        return self._make(SeededChoices(seed, index, *[other][:other]), guide=guide)
