"""Where a reduced failure's fault lies: in which project, which stage and which function."""

from __future__ import annotations

from dataclasses import dataclass, replace

from corpus.errors import InputError
from corpus.program import Program
from corpus.program.edit import without
from fuzz import targets
from fuzz.findings.details import Blame, Identity
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec, export
from fuzz.targets.target import Culprit
from fuzz.triage.blame import frames
from fuzz.triage.blame.inquiry import Inquiry
from fuzz.triage.blame.search import lead_of, own_files
from fuzz.triage.families import family_of
from fuzz.triage.investigation import Investigation
from fuzz.triage.key import blamed_key, cause_of, inner_ops
from fuzz.triage.repro import subject_of
from fuzz.triage.traits import sites, trigger_of

_NEIGHBOURS, _DEAR_NEIGHBOURS, _MOST_PARTS = 16, 3, 4


@dataclass(frozen=True)
class Located:
    culprit: Culprit
    blame: Blame | None
    refusal: bool
    identity: Identity


def locate(it: Investigation, *, leave_target: bool = False) -> Located:
    """With `leave_target`, a bug of torch.export is from now on shown on that alone."""
    culprit, earliest = _culprit(it)
    upstream = bool(culprit.project) or it.spec.target is export.TARGET
    if leave_target and culprit.project and not it.treatment.is_model:
        _leave_target(it, earliest)
    found, outcome = sites(it.program), it.outcome
    # The earliest stage that fails is the cheapest to ask, and the only one that is asked.
    asked = earliest if earliest and "decomposition" in culprit.blame else it.spec
    inquiry = Inquiry(it.bench, it.program, asked, outcome, _neighbours(it))
    lead = None if 0 < it.failed < it.tried else lead_of(inquiry, culprit)
    if lead is None and it.failed < it.tried:
        lead = frames.innermost(outcome, own_files(it.spec))
    place, decisive = (lead.place, lead.decisive) if lead else ("", False)
    cause = cause_of(outcome, found, place, decisive, upstream)
    # Eager itself may be what dies.
    cause = cause if it.spec.target.is_reference else replace(cause, inner=inner_ops(it.program))
    identity = replace(it.identity(), cause=cause)
    if place:
        identity = replace(identity, key=blamed_key(cause, outcome.signature, it.program.is_flat))
    if it.finished and (key := family_of(it.program, outcome, culprit.blame)):
        identity = replace(identity, key=key)
    # If the compiler's own earlier mistake is what it refuses, that is a bug.
    refusal = not place and frames.is_refusal(outcome, own_files(it.spec))
    return Located(culprit, lead.blame if lead else None, refusal, identity)


def _culprit(it: Investigation) -> tuple[Culprit, Spec | None]:
    """The first stage or pass at fault, and a target that ends with it."""
    target, outcome = it.spec.target, it.outcome
    if outcome.verdict != "mismatch" and outcome.stage in target.culprits:
        return target.culprits[outcome.stage], None
    if not target.is_built_in and _is_exports_own(it):
        return export.CULPRITS[export.STAGE], None
    for suspect in target.suspects(it.spec.options, subject_of(it.program)):
        try:
            spec = targets.parse(suspect.spec).placed_like(it.spec)
            if spec.shortened() == it.spec.shortened() or it.still_fail([it.program], spec)[0]:
                return Culprit(suspect.blame, suspect.project), spec
        except InputError:
            continue  # it needs a package that is not installed
    return Culprit(f"the {outcome.stage} stage"), None


def _exports() -> list[Spec]:
    return [targets.parse(each.spec) for each in export.suspects(decomposes=True)]


def _is_exports_own(it: Investigation) -> bool:
    """Whether a user's compiler only passes on an error of the torch.export that it calls."""
    is_crash = it.outcome.signature.kind == "crash" and "/torch/" in it.outcome.log
    return is_crash and not it.treatment.is_model and _in_export_alone(it) is not None


def _in_export_alone(it: Investigation) -> tuple[Spec, Outcome] | None:
    """The same error, though the innermost frame of the compiler's own is then another."""
    own = it.outcome.signature
    for spec in _exports():
        outcome = it.bench.check(it.program, spec, patient=True)
        found = outcome.signature
        if outcome.is_bug and (found.cause, found.words) == (own.cause, own.words):
            return spec, outcome
    return None


def _leave_target(it: Investigation, earliest: Spec | None) -> None:
    """PyTorch's maintainers should not need another compiler to see their bug."""
    if earliest and earliest.target is export.TARGET:
        it.switch(earliest)
    elif it.outcome.stage == export.STAGE and it.spec.target is not export.TARGET:
        it.spec, it.outcome = _in_export_alone(it) or (it.spec, it.outcome)


def _neighbours(it: Investigation) -> list[Program]:
    """Programs that pass and are most like the repro, each unlike the others if possible."""
    names, own = [call.name for call in it.program.ops], _operators(it.program)
    most = _DEAR_NEIGHBOURS if it.spec.target.start_up else _NEIGHBOURS
    # Those with the very same ops first, and among equals the latest.
    near = [each for each in reversed(it.passing) if own & _operators(each)]
    near.sort(key=lambda each: len(own ^ _operators(each)))
    distinct = list({trigger_of(sites(each)): each for each in near[::-1]}.values())
    distinct.sort(key=near.index)
    near = [*distinct, *(each for each in near if each not in distinct)][:most]
    if 1 < len(names) <= _MOST_PARTS and not own <= set().union(*map(_operators, near)):
        near += filter(None, (without(it.program, {name}) for name in (names[0], names[-1])))
    return near


def _operators(program: Program) -> set[str]:
    return {call.operator for call in program.ops}
