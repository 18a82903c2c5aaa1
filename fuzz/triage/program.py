"""A failing PyTorch program or ONNX model as a subject of triage."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from corpus.program import Printed, Program, codec
from fuzz.findings.details import Conclusion, Details, Exported, Identity
from fuzz.targets import Spec, onnx_export
from fuzz.triage.blame.search import locate
from fuzz.triage.cause import identity_of, plain_key
from fuzz.triage.confirm import fails_afresh
from fuzz.triage.environment import about_the_place, environment
from fuzz.triage.exported import exported_program
from fuzz.triage.failing_program import FailingProgram
from reducer.explain import explain

_PLAIN = ("values", "output", True)
_MOST_LAYERS = 8
_EXPORT_SECONDS, _MOST_EXPORT_BYTES = 30.0, 1 << 18


def _reference(program: Program, spec: Spec) -> str:
    if program.is_onnx and spec.target.without_pass:
        return "the model before the pass"
    return program.dialect.reference(program) if program.is_onnx else ""


@dataclass
class ProgramSubject:
    """`report` hears of the best so far, whether that is new, and what is being done."""

    it: FailingProgram
    data_name: str
    report: Callable[[FailingProgram, bool, str], None] = lambda *_: None
    # The verdicts of an earlier op that make it the cause, in place of the failure as it was met.
    upstream: Sequence[str] = ("mismatch", "crash")
    leaves_target: bool = False  # a bug of torch.export is then shown on that alone
    is_news: Callable[[Identity], bool] = lambda identity: True  # or else it is not explained
    _details: Details = field(init=False)
    _identity: Identity | None = None
    _repro: Printed | None = None
    _confirmed: bool = False

    def __post_init__(self) -> None:
        self._details = Details(self.it.outcome)
        suffix = self.it.program.dialect.data_suffix
        self.data_name = Path(self.data_name).with_suffix(suffix).name

    def reduce(self) -> None:
        while True:
            self.it.reduce(lambda improved, doing: self.report(self.it, improved, doing))
            if not (self.upstream and (cause := self.it.cause_upstream(self.upstream))):
                return
            self.it = cause
            self.report(cause, True, "an earlier wrong result is the cause")

    def blame(self) -> None:
        if not self.it.outcome.is_bug:
            return
        self.report(self.it, False, "looking for the fault")
        component, location, refusal = locate(self.it, self.leaves_target)
        self._identity = identity_of(self.it, component, location)
        self._details = replace(
            self._details,
            where=component.name,
            project=component.project,
            blame=location.blame if location else None,
            refusal=refusal,
            plain_key=plain_key(self.it),
        )

    def confirm(self) -> None:
        it, found = self.it, self.it.outcome.difference
        self.report(it, False, "running the repro")
        may_be_plain = found and (found.kind, found.place, found.whole) == _PLAIN
        may_be_plain = may_be_plain and it.program.is_flat and not it.outcome.values
        styles = [True] if may_be_plain and self._is_pytorchs and not it.program.is_onnx else []
        for plain in styles + [False] * it.retries:
            repro = it.repro(self.data_name, plain)
            self._confirmed, output = fails_afresh(
                repro, self.data_name, it.spec, it.outcome, it.executor.heartbeat
            )
            self._details = replace(self._details, repro_output=output, default_tolerances=plain)
            self._repro = repro
            if self._confirmed:
                return

    def explain(self) -> None:
        it = self.it
        if not (it.finished and self._identity and self.is_news(self._identity)):
            return
        self.report(it, False, "trying what matters")
        with it.aside():
            if it.program.is_onnx:
                from reducer.onnx.explain import explain_model  # it needs an extra

                why = explain_model(it.program, it.still_fail)
            else:
                why = explain(it.program, it.still_fail, width=it.width)
        matters = (*about_the_place(it.first_place, it.spec), *why.sentences)
        self._details = replace(self._details, what_matters=matters, needs=(*sorted(why.needs),))
        if not self._details.project:
            self._details = replace(self._details, onnx=self._as_exported())

    def conclusion(self) -> Conclusion:
        it, program = self.it, self.it.program
        details = replace(
            self._details,
            outcome=it.outcome,
            reference=_reference(program, it.spec),
            layers=program.layers[:_MOST_LAYERS],
            ops_before=it.ops_before,
            ops_after=len(program.ops),
            elements=program.elements,
            checks=it.checks,
            finished=it.finished and self._repro is not None,
            reproduced=(it.failed + self._confirmed, it.tried + (self._repro is not None)),
            environment=environment(it.spec, self._is_pytorchs),
        )
        identity, repro = self._identity or identity_of(it), self._repro or it.repro(self.data_name)
        return Conclusion(identity, details, codec.dumps(program), repro, self._confirmed)

    @property
    def _is_pytorchs(self) -> bool:
        return (self._details.project or self.it.spec.target.project) == "pytorch"

    def _as_exported(self) -> Exported | None:
        """A repro without PyTorch, if the model that it exported fails alike on its own."""
        it, name = self.it, f"{Path(self.data_name).stem}_onnx.onnx"
        if it.program.is_onnx or not it.spec.through_onnx:
            return None
        if it.outcome.verdict == "timeout" or it.outcome.stage in onnx_export.COMPONENTS:
            return None
        model = exported_program(it.executor, it.program, it.spec)
        outcome = model and it.executor.check(model, it.spec, patient=True)
        if not (model and outcome and it.outcome.is_same_failure(outcome)):
            return None
        inner = FailingProgram(it.executor, model, it.spec, outcome, it.width)
        subject = ProgramSubject(inner, name, upstream=())
        with it.executor.until(time.monotonic() + _EXPORT_SECONDS):
            subject.reduce()
        subject.confirm()
        found = subject.conclusion()
        script, file, details = found.repro.source, found.repro.data or b"", found.details
        if not found.confirmed or len(file) > _MOST_EXPORT_BYTES or f'"{name}"' in script:
            return None
        text = base64.b64encode(file).decode()
        return Exported(script, text, details.reference, details.ops_before, details.ops_after)
