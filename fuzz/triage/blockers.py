"""Finds everything that stops one program on a target, by working around each blocker in turn.

To work around one, a call is cut out, and its readers are fed the value that it has in eager.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from corpus.program import Input, Program, Ref
from corpus.program.edit import without
from fuzz.oracle.bench import Bench
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec
from fuzz.triage.investigation import Investigation
from fuzz.triage.traits import sites


def blocks(outcome: Outcome) -> bool:
    return outcome.is_bug or outcome.verdict == "unsupported"


class Hunt:
    """`rest` is what is left of the program, and `outcome` how that fared when last checked."""

    def __init__(self, bench: Bench, program: Program, spec: Spec, width: int = 1) -> None:
        self._bench, self._spec, self._width = bench, spec, width
        self.rest: Program | None = program
        self.outcome = Outcome("ok")

    def blockers(
        self, seconds: float | None, report: Callable[[Investigation, str], None]
    ) -> Iterator[Investigation]:
        """Each one, reduced. If time runs out, `outcome` still blocks."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while rest := self.rest:
            self.outcome = self._bench.check(rest, self._spec, patient=True)
            if not blocks(self.outcome) or time.monotonic() >= deadline:
                return
            it, names = self._reduced(rest, deadline, report)
            yield it
            if not it.finished:
                return
            # Of several calls that only fail together, the last one is still to be tried alone.
            cut = {names[-2]} if len(names) > 1 else {*names, *self._alike(rest, it, names)}
            self.rest = _fed(rest, cut) if cut else None
        self.outcome = Outcome("ok")

    def _reduced(
        self, rest: Program, deadline: float, report: Callable[[Investigation, str], None]
    ) -> tuple[Investigation, list[str]]:
        """The first cause of the failure, and the calls of `rest` that it needs."""
        own = {call.name for call in rest.ops}
        names = [call.name for call in rest.ops]
        it = Investigation(self._bench, rest, self._spec, self.outcome, self._width)

        def note(improved: bool, pass_name: str) -> None:
            # Once an op is spelled out in its parts, the names are no longer the model's.
            if own.issuperset(now := [call.name for call in it.program.ops]):
                names[:] = now
            report(it, pass_name)

        while True:
            it.reduce(None if deadline == math.inf else max(0, deadline - time.monotonic()), note)
            note(False, "diagnose")
            cause = it.cause_upstream(("mismatch", "crash")) if it.finished else None
            if cause is None:
                return it, names
            it = cause

    def _alike(self, rest: Program, it: Investigation, known: list[str]) -> Iterator[str]:
        """Other calls that fail in the same way on their own, as in each layer of a model."""
        found, needed = sites(rest), sites(it.program)
        operators = {site.operator for site in found if site.name in known}
        for site in found:
            has_traits = len(needed) != 1 or site.traits >= needed[0].traits
            if site.operator in operators and has_traits and site.name not in known:
                alone = _alone(rest, site.name)
                if alone and it.is_same(self._bench.check(alone, self._spec)):
                    yield site.name


def _alone(program: Program, name: str) -> Program | None:
    reads = (ref for call in program.calls for ref in call.refs())
    results = tuple(dict.fromkeys(ref for ref in (*reads, *program.outputs) if ref.name == name))
    ending = replace(program, outputs=results or (Ref(name),))
    others = {call.name for call in program.ops} - {name}
    alone = _fed(ending, others)
    return alone and replace(alone, outputs=ending.outputs)


def _fed(program: Program, names: set[str]) -> Program | None:
    rest = without(program, names)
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
