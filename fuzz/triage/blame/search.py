"""Where a reduced failure's fault lies: in which project, which component and which function."""

from __future__ import annotations

from collections.abc import Callable

from corpus.errors import InputError
from corpus.program import Program
from corpus.program.edit import without
from fuzz import targets
from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec, export, onnx_export
from fuzz.targets.target import Code, Component
from fuzz.triage.blame import contrast, frames, onnxruntime, optimisers, pytorch, rules, triton, tvm
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import IsOwn, is_users, under
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.repro import subject_of
from fuzz.triage.traits import sites, trigger_of

_NEIGHBOURS, _DEAR_NEIGHBOURS, _MOST_PARTS = 24, 3, 4


def locate(it: FailingProgram, leaves_target: bool) -> tuple[Component, Location | None, bool]:
    """Also tells whether the failure is a refusal. Weak evidence gives no location."""
    component, earliest = component_of(it)
    if leaves_target and component.project and not it.program.is_onnx:
        _leave_target(it, earliest)
    target, outcome = it.spec.target, it.outcome
    # The earliest stage that fails is the cheapest to ask, and the only one that is asked.
    asked = earliest if earliest and component.code is Code.DECOMPOSITIONS else it.spec
    # Where the code is built for another machine, the importer's is the host's, which is right.
    is_theirs = component.project or outcome.stage == export.STAGE or "rpc" in it.spec.place
    if component.code is not Code.OTHER or is_theirs:
        method = _METHODS.get(component.code)
    else:
        method = _METHODS.get(target.code) if target.is_built_in else _in_a_users
    if outcome.raised_at:  # that line is the blame, unless it was handed an earlier mistake
        method = tvm.earlier_mistake if method is tvm.blame else None
    location = None
    kinds = ("mismatch", "crash", "death" if component.code is Code.OPTIMISER else "")
    is_steady = it.failed in (0, it.tried) and outcome.signature.kind in kinds
    is_steady &= not outcome.signature.accepts  # a check that is missing has no line
    if method and is_steady and it.finished:
        location = method(BlameQuery(it.executor, it.program, asked, outcome, _neighbours(it)))
    own = under(*target.frames) if target.is_built_in else is_users
    # If the compiler's own earlier mistake is what it refuses, that is a bug.
    is_refusal = frames.is_refusal(outcome, own) and not (location and location.place)
    if not (location and location.blame) and (raised := frames.raised(outcome, target)):
        location = raised
    return component, location, is_refusal


def component_of(it: FailingProgram) -> tuple[Component, Spec | None]:
    """The first stage or pass at fault, and a target that ends with it."""
    target, outcome = it.spec.target, it.outcome
    if outcome.verdict != "mismatch" and outcome.stage in target.components:
        return target.components[outcome.stage], None
    # A user's compiler may only pass on an error of the torch.export that it calls.
    # An exported graph has no guards, so it fails many a scenario by right.
    may_pass_on = outcome.signature.kind == "crash" and "/torch/" in outcome.log
    may_pass_on = may_pass_on and it.program.is_flat
    if may_pass_on and not (target.is_built_in or it.program.is_onnx) and _in_export_alone(it):
        return export.COMPONENTS[export.STAGE], None
    for suspect in target.suspects(it.spec.options, subject_of(it.program)):
        try:
            spec = targets.parse(suspect.spec).placed_like(it.spec)
            if spec.shortened() == it.spec.shortened() or it.still_fail([it.program], spec)[0]:
                return Component(suspect.name, suspect.project, code=suspect.code), spec
        except InputError:
            continue  # it needs a package that is not installed
    return Component(f"the {outcome.stage} stage"), None


def _in_export_alone(it: FailingProgram) -> tuple[Spec, Outcome] | None:
    """The same error, though the innermost frame of the compiler's own is then another."""
    own = it.outcome.signature
    for spec in (targets.parse(each.spec) for each in export.suspects(decomposes=True)):
        outcome = it.executor.check(it.program, spec, patient=True)
        found = outcome.signature
        if outcome.is_bug and (found.cause, found.words) == (own.cause, own.words):
            return spec, outcome
    return None


def _leave_target(it: FailingProgram, earliest: Spec | None) -> None:
    """PyTorch's maintainers should not need another compiler to see their bug."""
    if earliest and earliest.target is export.TARGET:
        it.switch(earliest)
    elif it.outcome.stage == export.STAGE and it.spec.target is not export.TARGET:
        it.spec, it.outcome = _in_export_alone(it) or (it.spec, it.outcome)


def _neighbours(it: FailingProgram) -> list[Program]:
    """Programs that pass and are most like the repro, each unlike the others if possible."""
    names, own = [call.name for call in it.program.ops], _operators(it.program)
    most = _DEAR_NEIGHBOURS if it.spec.target.start_up else _NEIGHBOURS
    # Those with the very same ops first, and among equals the latest.
    near = [each for each in reversed(it.passing) if own & _operators(each) or not each.is_flat]
    near.sort(key=lambda each: len(own ^ _operators(each)))
    distinct = list({trigger_of(sites(each)): each for each in near[::-1]}.values())
    distinct.sort(key=near.index)
    near = [*distinct, *(each for each in near if each not in distinct)][:most]
    if 1 < len(names) <= _MOST_PARTS and not own <= set().union(*map(_operators, near)):
        near += filter(None, (without(it.program, {name}) for name in (names[0], names[-1])))
    return near


def _operators(program: Program) -> set[str]:
    return {call.operator for call in program.ops}


def _decisive(is_own: IsOwn) -> Callable[[BlameQuery], Location | None]:
    def method(query: BlameQuery) -> Location | None:
        location = contrast.by_contrast(query, is_own)
        return location if location and location.decisive else None

    return method


def _in_a_users(query: BlameQuery) -> Location | None:
    return contrast.by_contrast(query, is_users)


_METHODS: dict[Code, Callable[[BlameQuery], Location | None]] = {
    Code.TRANSLATIONS: lambda query: contrast.by_contrast(query, under(*onnx_export.TRANSLATIONS)),
    Code.REWRITES: _decisive(under(*onnx_export.REWRITES)),
    Code.DECOMPOSITIONS: pytorch.decomposition,
    Code.INDUCTOR: pytorch.inductor,
    Code.PASS: rules.blame,
    Code.OPTIMISER: optimisers.blame,
    Code.TRITON: triton.blame,
    Code.ORT_OPTIMISERS: onnxruntime.optimiser,
    Code.TVM: tvm.blame,
    Code.LLVM: _decisive(under("/compiler/lowering/", "/compiler/passes/")),
}
