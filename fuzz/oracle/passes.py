"""Judges a pass against the same engine without it, so that only the pass can be blamed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from corpus.case import Case
from fuzz import targets
from fuzz.oracle.attempt import Attempt
from fuzz.oracle.compare import is_close
from fuzz.oracle.observations import outputs
from fuzz.oracle.verdict import EAGER, Outcome
from fuzz.targets import Spec, depths
from fuzz.targets.passes import changes, rewrites
from fuzz.targets.spec import DEPTH

Enter = Callable[[str], None]
Judge = Callable[[Spec, Enter], Outcome]  # against eager, or ONNX's evaluator
_LEFT_ALONE = Outcome("ok", touched=())


def without_pass(spec: Spec) -> Spec:
    assert spec.target.without_pass
    return targets.parse(spec.target.without_pass(spec.options))


def unless_the_engines(failure: Outcome, without: Callable[[], Outcome]) -> Outcome:
    """A failure only stands if all is well without the pass."""
    if not failure.is_bug or failure.stage == changes.STAGE or (plain := without()).verdict == "ok":
        return failure
    verdict = "unstable" if plain.is_bug else plain.verdict
    return Outcome(verdict, f"without the pass it is {plain}", plain.stage)


def judge_pass(case: Case, spec: Spec, enter: Enter, judge: Judge) -> Outcome:
    with changes.noting() as noted:
        try:
            outcome = _judged(case, spec, enter, judge, noted)
        except changes.UnchangedError:
            return _LEFT_ALONE
    return replace(outcome, touched=tuple(sorted(noted.touched))) if noted.touched else outcome


def _judged(case: Case, spec: Spec, enter: Enter, judge: Judge, noted: changes.Changes) -> Outcome:
    def aside(other: Spec) -> Outcome:
        return judge(other, lambda stage: enter(EAGER))  # a death there is not the pass's

    is_rewrite = rewrites.ENGINE in spec.target.options
    if is_rewrite and case.onnx is not None and (outcome := _side_by_side(case, spec, enter)):
        return outcome
    # Inductor's pass may change any of several graphs. This finds out, and builds none.
    is_deep = spec.options.get(DEPTH, depths.PASSES) != depths.PASSES
    outcome = judge(spec.choosing({DEPTH: depths.PASSES}) if is_deep else spec, enter)
    if not noted.touched and outcome.stage not in changes.STAGES:
        return (
            _LEFT_ALONE
            if outcome.verdict in ("ok", "unstable", "mismatch")
            else _not_the_passes(outcome)
        )
    if is_deep and outcome.stage not in changes.STAGES:
        outcome = judge(spec, enter)
    outcome = unless_the_engines(outcome, lambda: aside(without_pass(spec)))
    if not is_rewrite or outcome.verdict != "mismatch":
        return outcome
    # The engine may be wrong about a node that only the new model has.
    second = aside(spec.choosing({rewrites.ENGINE: rewrites.EVALUATOR}))
    doubt = Outcome("unstable", f"{outcome.detail}, but only in ONNX Runtime")
    return doubt if second.verdict == "ok" else outcome


def _not_the_passes(outcome: Outcome) -> Outcome:
    return (
        Outcome("unstable", f"without the pass it is {outcome}", outcome.stage)
        if outcome.is_bug
        else outcome
    )


def _side_by_side(case: Case, spec: Spec, enter: Enter) -> Outcome | None:
    """None if the two models differ, and the oracle must say whether rounding explains that."""
    results, own = [], None
    for each, on_stage in ((spec, enter), (without_pass(spec), lambda stage: enter(EAGER))):
        attempt = Attempt(each, on_stage)
        with attempt.job(case) as job:
            compiled = each.target.compile(job)
            attempt.enter("run")
            results.append(
                [outputs(compiled(*case.inputs(at))) for at in range(len(case.bindings))]
            )
        failure = attempt.failure
        if own:  # the checker lets through some models that are not valid, and the engine does not
            return _not_the_passes(failure) if failure and failure.is_bug else own
        if failure and failure.is_bug and attempt.stage in changes.STAGES:
            own = failure
        elif failure:
            return failure if each is spec and not failure.is_bug else None
    pairs = ((new[name], old[name]) for new, old in zip(*results, strict=True) for name in old)
    is_same = all(is_close(old, new) for new, old in pairs)
    return Outcome("ok", judged=1.0) if is_same else None
