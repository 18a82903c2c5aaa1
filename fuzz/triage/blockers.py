"""Finds everything that stops one program on a target, by working around each blocker in turn.

To work around one, a call is cut out, and its readers are fed the value that it has in eager.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from corpus.program import Input, Program
from corpus.program.edit import alone, without
from fuzz.findings.details import Conclusion
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.pipeline import triage
from fuzz.triage.program import ProgramSubject
from fuzz.triage.traits import sites


def blocks(outcome: Outcome) -> bool:
    return outcome.is_bug or outcome.verdict == "unsupported"


class Hunt:
    """`rest` is what is left of the program, and `outcome` how that fared when last checked."""

    def __init__(self, executor: Executor, program: Program, spec: Spec, width: int = 1) -> None:
        self._executor, self._spec, self._width = executor, spec, width
        self.rest: Program | None = program
        self.outcome = Outcome("timeout", "the time was up before the first check")

    def blockers(
        self, new_subject: Callable[[FailingProgram], ProgramSubject]
    ) -> Iterator[Conclusion]:
        """If time runs out, `outcome` still blocks."""
        while rest := self.rest:
            self.outcome = self._executor.check(rest, self._spec, patient=True)
            if not blocks(self.outcome):
                return
            names = [call.name for call in rest.ops]
            it = FailingProgram(self._executor, rest, self._spec, self.outcome, self._width)
            subject = new_subject(it)
            subject.report = partial(_noting, subject.report, set(names), names)
            yield triage(subject, self._executor)
            if not subject.it.finished:
                return
            # Of several calls that only fail together, the last one is still to be tried alone.
            cut = {names[-2]} if len(names) > 1 else {*names, *self._alike(rest, subject.it, names)}
            self.rest = _with_constants(without(rest, cut), rest) if cut else None
        self.outcome = Outcome("ok")

    def _alike(self, rest: Program, it: FailingProgram, known: list[str]) -> Iterator[str]:
        """Other calls that fail in the same way on their own, as in each layer of a model."""
        found, needed = sites(rest), sites(it.program)
        operators = {site.operator for site in found if site.name in known}
        for site in found:
            has_traits = len(needed) != 1 or site.traits >= needed[0].traits
            if site.operator in operators and has_traits and site.name not in known:
                part = _with_constants(alone(rest, site.name), rest)
                if part and it.outcome.is_same_failure(self._executor.check(part, self._spec)):
                    yield site.name


def _noting(
    report: Callable[..., None], own: set[str], names: list[str], it: FailingProgram, *state: object
) -> None:
    """Once an op is spelled out in its parts, the names are no longer the model's."""
    if own.issuperset(now := [call.name for call in it.program.ops]):
        names[:] = now
    report(it, *state)


def _with_constants(rest: Program | None, program: Program) -> Program | None:
    if rest is None or not program.is_onnx:
        return rest
    # An ONNX op takes its axes and sizes as tensors, and importers need those to be constants.
    given = {each.name for each in program.inputs}
    inputs = tuple(
        each
        if each.name in given or each.value().is_floating_point() or not _is_constant(each)
        else replace(each, values=each.values[:1], role="parameter")
        for each in rest.inputs
    )
    return replace(rest, inputs=inputs)


def _is_constant(fed: Input) -> bool:
    return not fed.dynamic and all(each.equal(fed.value()) for each in fed.values)
