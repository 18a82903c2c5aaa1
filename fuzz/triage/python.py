"""A failing Python program as a subject of triage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from corpus.program import codec
from corpus.python.dialect import DYNAMO_ALONE
from corpus.python.form import TENSOR, Form, assigns, reads, text_of
from corpus.python.play import IDENTITIES
from fuzz import targets
from fuzz.findings.details import Cause, Conclusion, Identity
from fuzz.triage.blame import dynamo
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.search import component_of
from fuzz.triage.confirm import fails_afresh
from fuzz.triage.environment import environment
from fuzz.triage.program import ProgramSubject
from fuzz.triage.python_repro import may_use_repr
from fuzz.triage.repro import subject_of
from fuzz.triage.site import Site
from fuzz.triage.traits import sites, trigger_of


@dataclass
class PythonSubject(ProgramSubject):
    def reduce(self) -> None:
        it = self.it
        # Checks are quickest there, and it is what PyTorch's maintainers ask to be tried.
        if it.spec.target.project == "pytorch" and it.spec.target.name != DYNAMO_ALONE:
            early = next(
                iter(it.spec.target.suspects(it.spec.options, subject_of(it.program))), None
            )
            if early:
                it.switch(targets.parse(early.spec))
        it.reduce(lambda improved, doing: self.report(it, improved, doing))

    def blame(self) -> None:
        it = self.it
        self.report(it, False, "looking for the fault")
        component, _ = component_of(it)
        location = (
            dynamo.locate(BlameQuery(it.executor, it.program, it.spec, it.outcome))
            if it.finished
            else None
        )
        self._identity = self._identified(location)
        blame = location.blame if location else None
        self._details = replace(
            self._details, where=component.name, project=component.project, blame=blame
        )

    def confirm(self) -> None:
        it = self.it
        self.report(it, False, "running the repro")
        found = it.outcome.difference
        is_short = found and not found.label.endswith(IDENTITIES)
        styles = [True] if is_short and may_use_repr(text_of(it.program)) else []
        for by_repr in styles + [False] * it.retries:
            self._repro = it.repro(self.data_name, by_repr)
            self._confirmed, output = fails_afresh(
                self._repro, self.data_name, it.spec, it.outcome, it.executor.heartbeat
            )
            self._details = replace(self._details, repro_output=output)
            if self._confirmed:
                return

    def explain(self) -> None:
        """The reduction has tried each of these things in vain, so they take no check."""
        if not self.it.finished:
            return
        form, found = Form(text_of(self.it.program)), sites(self.it.program)
        outer = sorted(name for name in assigns(*form.setup) & reads(form.f) if name[0] == "v")
        said = [
            f"needs {name} to be "
            + ("a global" if name in form.globals else "made outside the function")
            for name in outer
            if name != TENSOR
        ]
        needed = {"a later call": "a later call", "torch._dynamo.graph_break": "the graph break"}
        said += [f"needs {text}" for name, text in needed.items() if name in _names(found)]
        self._details = replace(self._details, what_matters=tuple(said))

    def conclusion(self) -> Conclusion:
        it = self.it
        details = replace(
            self._details,
            outcome=it.outcome,
            checks=it.checks,
            finished=it.finished and self._repro is not None,
            reproduced=(it.failed + self._confirmed, it.tried + (self._repro is not None)),
            environment=environment(it.spec, self._is_pytorchs),
        )
        identity, repro = self._identity or self._identified(None), self._repro or it.repro("")
        return Conclusion(identity, details, codec.dumps(it.program), repro, self._confirmed)

    def _identified(self, location: Location | None) -> Identity:
        it, found = self.it, sites(self.it.program)
        signature, names = it.outcome.signature, tuple(sorted(set(_names(found))))
        place, is_shared = location.place if location else "", it.spec.target.name == DYNAMO_ALONE
        cause = Cause(str(signature), place, bool(place), names, upstream=is_shared)
        key = f"{signature.symptom} at {place}" if place else f"{signature}|{'+'.join(names)}"
        told = signature, it.outcome.verdict, str(it.spec.shortened()), it.title
        return Identity(key, trigger_of(found), *told, cause=cause)


def _names(found: Sequence[Site]) -> list[str]:
    return [site.operator for site in found]
