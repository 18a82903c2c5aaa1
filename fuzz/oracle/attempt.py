"""One compile on a target and the calls that follow it: the stage at hand, and how it fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from corpus.case import Case
from corpus.errors import message_of
from corpus.program import Program
from fuzz.oracle import signature
from fuzz.oracle.refusals import is_the_targets, outcome_of_error
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Job


@dataclass
class Attempt:
    spec: Spec
    on_stage: Callable[[str], None]
    stage: str = ""
    failure: Outcome | None = None
    is_ruled_out: bool = False  # torch.export would not leave a dynamic dim open

    def enter(self, stage: str) -> None:
        self.stage = stage
        self.on_stage(stage)

    @contextmanager
    def job(self, case: Case, program: Program | None = None) -> Iterator[Job]:
        """Whatever the target raises inside ends the block, and becomes `failure`."""
        try:
            with ExitStack() as stack:
                yield Job(case, self.spec.options, self.enter, program, stack=stack)
        except BaseException as error:
            if not is_the_targets(error):
                raise
            said = (f"{type(each).__name__} {message_of(each)}" for each in signature.causes(error))
            is_dynamic = case.dynamic_shapes is not None
            self.is_ruled_out = is_dynamic and any(map(export.violates_constraint, said))
            self.failure = outcome_of_error(error, self.stage, self.spec.target)
