"""Blames the code that the repro runs and programs that pass do not.

Two kinds of program are traced beside the repro. *Controls* put its inputs through a trivial op,
so what they run is common to all ops. *Neighbours* are near misses of the reduction, such as the
same call in another dtype, so what they run handles the op and need not be wrong.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import CodeType

import torch

from corpus.program import GRADIENT, PYTHON, Call, CallerStep, Input, Program, Ref
from fuzz.oracle.verdict import Outcome
from fuzz.triage.blame.background import Instruction, background, instruction
from fuzz.triage.blame.frames import frames_in
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import IsOwn, blame_line, text_of
from fuzz.triage.blame.tracer import Trace
from fuzz.triage.traits import sites
from fuzz.workers.sandbox import Enter

_TRIVIAL = {"aten.clone.default": (), "aten.unsqueeze.default": (0,), "aten.ravel.default": ()}
_CONTROLS, _CONTROL_INPUTS, _MOST_LINES = 2, 4, 24


@dataclass(frozen=True)
class Runs:
    failing: Trace
    controls: Sequence[Trace]
    neighbours: Sequence[Trace]
    # Every op of the repro passes in some neighbour, or the repro's ops play no part.
    has_contrast: bool
    is_one_op: bool
    # The neighbours that lack a trait of the repro's, if every op of the repro is among them.
    unlike: Sequence[Trace] = ()
    usual: frozenset[Instruction] = frozenset()  # what ordinary passing programs run

    def only(self, is_own: IsOwn) -> Runs:
        kept = {code: visit for code, visit in self.failing.items() if is_own(code.co_filename)}
        return replace(self, failing=kept)


@dataclass(frozen=True)
class _Candidate:
    code: CodeType
    passes: int  # how many neighbours run its rarest instructions
    lines: Sequence[int]  # of those instructions
    is_handler: bool  # no control calls it
    whole_lines: Sequence[int]  # those of which no passing program runs any part


def by_contrast(query: BlameQuery, is_own: IsOwn) -> Location | None:
    def search(enter: Enter) -> Location | None:
        if (runs := record(query, is_own, enter)) is None:
            return None
        location = location_of(runs := replace(runs, usual=usual))
        if not (location and location.decisive):
            # A snippet holds ops of its own, whose handlers would all look particular.
            has_snippets = any(call.namespace == PYTHON for call in query.program.calls)
            location = _raised(runs, query.outcome, is_own) or (None if has_snippets else location)
        if location and not query.outcome.difference:  # it may have run that line in passing
            location = replace(location, whole=False)
        return replace(location or Location(None), lines=_own_lines(runs) if usual else ())

    usual = frozenset() if query.spec.target.is_built_in else background(query, is_own)
    return query.in_a_fork(search)


def _own_lines(runs: Runs) -> tuple[str, ...]:
    """Those in which it does something unusual. A neighbour with all its traits may be lucky."""
    passing = (*runs.controls, *runs.unlike)
    lines = {
        (text_of(code.co_filename, line), *(c.co_name for c in (code, *_callers(runs, code)[:2])))
        for code, visit in runs.failing.items()
        for at, line in visit.lines.items()
        if line and instruction(code, at) not in runs.usual
        if not any(code in each and at in each[code].lines for each in passing)
    }
    hashes = sorted(f"{zlib.crc32(ascii(each).encode()):08x}" for each in lines)
    return tuple(hashes) if len(hashes) <= _MOST_LINES else ()


def _raised(runs: Runs, outcome: Outcome, is_own: IsOwn) -> Location | None:
    """The compiler's innermost line in the error's traceback, unless every program runs it."""
    for file, line, name in [each for each in frames_in(outcome.log) if is_own(each[0])][:1]:
        visits = (v for t in runs.controls for code, v in t.items() if code.co_filename == file)
        if not any(line in each.lines.values() for each in visits):
            blame = blame_line(file, line, "the error was raised there", name)
            return Location(blame, f"{blame.name}: {text_of(file, line)}")
    return None


def record(query: BlameQuery, is_own: IsOwn, enter: Enter) -> Runs | None:
    """None if the repro does not fail while it is watched. It runs last, when caches are warm."""
    program, run = query.program, partial(query.traced, is_own=is_own, enter=enter)
    trivial = [run(each) for each in controls(program, plain=False)]
    is_any_op = len(trivial) > 1 and all(
        query.outcome.is_same_failure(outcome) for outcome, _ in trivial
    )
    if not any(outcome.verdict == "ok" for outcome, _ in trivial):
        trivial += [run(each) for each in controls(program, plain=True)]
    trivial += [run(each) for each in _training_controls(program)]
    near = [(each, *run(each)) for each in query.neighbours]
    near = [each for each in near if each[1].verdict == "ok"]
    outcome, failing = trivial[0] if is_any_op else run(program)
    passing = [trace for each, trace in trivial if each.verdict == "ok"]
    if not query.outcome.is_same_failure(outcome) or not passing:
        return None
    has_contrast = is_any_op or _covers([each[0] for each in near], program)
    traits = _traits(program)
    unlike = [each for each in near if not _traits(each[0]) >= traits]
    unlike *= _covers([each[0] for each in unlike], program)
    neighbours, others = ([each[2] for each in some] for some in (near, unlike))
    return Runs(failing, passing, neighbours, has_contrast, len(program.ops) == 1, others)


def _covers(neighbours: Sequence[Program], program: Program) -> bool:
    seen = {call.operator for each in neighbours for call in each.ops}
    return seen >= {call.operator for call in program.ops}


def _traits(program: Program) -> set[str]:
    return {trait for site in sites(program) for trait in site.traits}


def controls(program: Program, plain: bool) -> Iterator[Program]:
    """With `plain`, or if it has no inputs, on a small float32 tensor."""
    inputs = () if plain else program.inputs[:_CONTROL_INPUTS]
    inputs = inputs or (Input("x", (torch.ones(2),)),)
    own = {call.op for call in program.ops}
    trivial = {op: args for op, args in _TRIVIAL.items() if op not in own}
    if program.is_onnx:
        trivial = {f"onnx.Identity.{program.opset}": ()}
    for op, args in list(trivial.items())[:_CONTROLS]:
        calls = tuple(Call(f"{each.name}_out", op, (Ref(each.name), *args)) for each in inputs)
        yield Program(inputs, calls, tuple(Ref(call.name) for call in calls))


def _training_controls(program: Program) -> Iterator[Program]:
    """What any backward pass runs is common to all ops too."""
    x, own = Input("x", (torch.ones(2),)), {call.operator for call in program.ops}
    for op in [each for each in ("sin", "neg", "exp") if each not in own][
        : _CONTROLS * program.trains
    ]:
        call = Call("y", f"aten.{op}.default", (Ref("x"),))
        yield Program((x,), (call,), (Ref("y"),), (CallerStep(GRADIENT, "x"),))


def location_of(runs: Runs | None) -> Location | None:
    if runs is None:
        return None
    location = _location_of(runs)
    if runs.unlike and not (location and location.decisive):
        # A neighbour can take the wrong path and pass by luck, as 1.0 does when it is rounded.
        other = _location_of(replace(runs, neighbours=runs.unlike))
        location = other if other and other.decisive else location
    return location


def _location_of(runs: Runs) -> Location | None:
    found = [each for code in runs.failing if (each := _candidate(runs, code))]
    handlers = [each for each in found if each.is_handler]
    entries = _outermost(runs, handlers)
    # A rule that returned nothing, beside one that gave a result, did not apply.
    if any(runs.failing[each.code].answered for each in entries):
        idle = {each.code for each in entries if not runs.failing[each.code].answered}
        handlers = [each for each in handlers if each.code not in idle]
        handlers = [each for each in handlers if not _is_idle_helper(runs, each, idle)]
    else:
        handlers = [each for each in handlers if not each.passes and runs.has_contrast]
    # A helper is no handler if it is called amid other lines that no control runs.
    busy = {each.code for each in found if not each.is_handler and len(set(each.lines)) > 1}
    helpers = [each for each in handlers if _is_called_by(runs, each, busy, found)]
    handlers = [each for each in handlers if each not in helpers]
    alone = [each for each in handlers if not each.passes]
    common = [each for each in found if not each.is_handler and not each.passes]
    if runs.has_contrast and alone:
        return _only(runs, _outermost(runs, alone), decisive=True)
    # Common code also branches on what is harmless, such as a keyword argument. With one op, the
    # code that is there for that op is the likelier. With several, it is a pass that joins them.
    if common and not (handlers and (runs.is_one_op or not runs.has_contrast)):
        # A statement that only the repro runs says more than a condition that goes another way.
        common = [each for each in common if each.whole_lines] or common
        most = max(len(each.lines) for each in common)
        return _only(runs, [each for each in common if len(each.lines) == most], runs.has_contrast)
    entries = _outermost(runs, handlers)
    fewest = min((each.passes for each in entries), default=0)
    best = [each for each in entries if each.passes == fewest]
    location = _only(runs, best, decisive=False)
    # A function of one line only hands the op on, so its one helper is the place to look.
    if location and len(set(runs.failing[best[0].code].lines.values())) == 1:
        helpers = [each for each in handlers if runs.failing[each.code].caller is best[0].code]
        if inner := _only(runs, helpers, decisive=False):
            return replace(location, blame=inner.blame)
    return location


def _is_called_by(
    runs: Runs, helper: _Candidate, callers: set[CodeType], found: Sequence[_Candidate]
) -> bool:
    """From a line of theirs that only some programs run, directly or through other helpers."""
    chain = [helper.code, *_callers(runs, helper.code)]
    lines = {each.code: each.lines for each in found if each.code in callers}
    visits = (runs.failing[code] for code in chain if code in runs.failing)
    return any(each.called_at in lines.get(each.caller, ()) for each in visits if each.caller)


def _is_idle_helper(runs: Runs, candidate: _Candidate, idle: set[CodeType]) -> bool:
    return any(each in idle for each in _callers(runs, candidate.code))


def _candidate(runs: Runs, code: CodeType) -> _Candidate | None:
    lines = runs.failing[code].lines
    common = {at for each in runs.controls if code in each for at in each[code].lines}
    visits = [each[code].lines for each in runs.neighbours if code in each]
    passes = {at: sum(at in each for each in visits) for at in lines if at not in common}
    passes = {at: n + (instruction(code, at) in runs.usual) for at, n in passes.items()}
    if not passes:
        return None
    fewest = min(passes.values())
    rarest = [lines[at] for at in passes if passes[at] == fewest and lines[at]]
    passed = (each[code].lines for each in (*runs.controls, *runs.neighbours) if code in each)
    touched = {line for each in passed for line in each.values()}
    whole = [line for line in rarest if line not in touched]
    return _Candidate(code, fewest, rarest, not common, whole) if rarest else None


def _callers(runs: Runs, code: CodeType) -> list[CodeType]:
    found: list[CodeType] = []
    while code in runs.failing and (caller := runs.failing[code].caller) and caller not in found:
        found.append(code := caller)
    return found


def _outermost(runs: Runs, candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Without the helpers that another of them calls."""
    codes = {each.code for each in candidates}
    return [each for each in candidates if codes.isdisjoint(_callers(runs, each.code))]


def _only(runs: Runs, best: Sequence[_Candidate], decisive: bool) -> Location | None:
    """Several that fit equally well are no evidence against any."""
    if len(best) != 1:
        return None
    code, line = best[0].code, (best[0].whole_lines or best[0].lines)[-1]
    visit = runs.failing[code]
    passing = len(runs.controls) + len(runs.neighbours)
    if decisive:
        evidence = f"the repro takes a path there that {passing} passing programs do not"
    else:
        evidence = "it handles the failing op"
    blame = blame_line(code.co_filename, line, evidence, code.co_name)
    place = f"{blame.name}: {text_of(code.co_filename, line)}"
    if (caller := visit.caller) and best[0].is_handler:
        # A helper may be innocent, and only be called where it should not be.
        place += f" < {caller.co_name}: {text_of(caller.co_filename, visit.called_at)}"
    return Location(blame, place, decisive, whole=decisive and bool(best[0].whole_lines))
