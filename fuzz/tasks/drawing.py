"""Generates programs in a sandbox, because eager runs each call as it is drawn, and may die."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from corpus.errors import InputError
from corpus.program import Call, Input, Program, Ref, codec
from corpus.program.eager import execute
from fuzz.findings.details import Conclusion
from fuzz.generator.guide import Guide
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.oracle.executor import Executor
from fuzz.triage.eager_crash import eager_crash
from fuzz.workers.sandbox import Death, Enter

Key = tuple[int, int]  # an index, and which of its programs
_INSTEAD = 1000  # added to the second, for the program that takes the place of a deadly one
_MOST_DEATHS = 20


@dataclass
class Drawing:
    """`crashes` gathers a finding for each call that killed eager."""

    settings: Settings
    seed: int
    guide: Guide | None = None
    crashes: dict[int, Conclusion] = field(default_factory=dict)
    seconds: float = 0.0

    def draw(
        self, keys: list[Key], use: Callable[[int, Program], Any], executor: Executor
    ) -> list[Any]:
        """What `use` makes of each index and program. It runs in the sandbox too."""
        work = partial(_draw, replace(self, crashes={}), keys, use)
        if self.settings.large_bytes:  # these are built without being run
            return work(lambda stage: None)
        for _ in range(_MOST_DEATHS):
            started = time.monotonic()
            result = executor.in_eager(work)
            self.seconds += time.monotonic() - started
            if not isinstance(result, Death):
                return list(result)
            index, other = keys[at := int(result.stage or 0)]
            if self.settings.language in ("", "torch"):  # only there is it one call of eager's
                self._look_into(index, other, executor)
            keys[at] = index, other + _INSTEAD
        raise InputError(f"eager PyTorch keeps dying ({result.cause}). Leave out ops or dtypes")

    def _look_into(self, index: int, other: int, executor: Executor) -> None:
        """Draw it again, and write each call down before it runs."""
        with tempfile.TemporaryDirectory(prefix="opsift-") as folder:
            last = Path(folder, "call")

            def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
                last.write_bytes(codec.dumps(_alone(call, args, kwargs)))
                return execute(call, args, kwargs)

            def work(enter: Enter) -> None:
                Stream(self.settings, step).program(self.seed, index, self.guide, other)

            death = executor.run(work, executor.limits.seconds)
            if isinstance(death, Death) and last.exists():
                self.crashes[index] = eager_crash(codec.loads(last.read_bytes()), death, executor)


def _draw(
    drawing: Drawing, keys: list[Key], use: Callable[[int, Program], Any], enter: Enter
) -> list[Any]:
    stream, results = Stream(drawing.settings), []
    for at, (index, other) in enumerate(keys):
        enter(str(at))
        results.append(use(index, stream.program(drawing.seed, index, drawing.guide, other)))
    return results


def _alone(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
    inputs: list[Input] = []

    def lift(arg: Any) -> Any:
        if isinstance(arg, torch.Tensor):
            inputs.append(Input(f"in{len(inputs)}", (arg,)))
            return Ref(inputs[-1].name)
        return tuple(map(lift, arg)) if isinstance(arg, tuple) else arg

    lifted = replace(call, args=lift(args), kwargs={key: lift(arg) for key, arg in kwargs.items()})
    return Program(tuple(inputs), (lifted,), (Ref(call.name),))
