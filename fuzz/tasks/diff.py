"""`fuzz diff`: a model's layers on a target, or beside those of another model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

from corpus.errors import InputError
from corpus.onnx.recognise import model_file, require_onnx
from corpus.program import Ref
from fuzz.diff.compiled import first_failing, measured
from fuzz.diff.layers import Cutter
from fuzz.diff.rows import Diffed, wrong_rows
from fuzz.oracle.executor import Executor
from fuzz.oracle.verdict import Outcome
from fuzz.tasks.check import check_file, the_file
from fuzz.tasks.prepare import prepare
from fuzz.tasks.requests import Diff, File
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel

_MODEL_RUNS = 8  # times the patience of one stage


def run(request: Diff, executor: Executor, channel: Channel) -> Diffed:
    if request.other is None:
        return _on_a_target(request, executor)
    work = partial(between_files, request.file, request.other)
    if isinstance(found := executor.run(work, _MODEL_RUNS * executor.patience), Death):
        raise InputError(f"running the two models ended in {found.cause}. Choose smaller sizes")
    return found


def _on_a_target(request: Diff, executor: Executor) -> Diffed:
    read = check_file(request.file, request.spec, executor, captures=True, judges=False)
    model, notes = read.program, list(read.notes)
    cutter = Cutter(model) if model and model.ops else None
    if not (model and cutter and (layers := cutter.layers())):
        why = read.outcome.detail or "it is not one forward call that a graph of ops can hold"
        raise InputError(f"{request.file.path} has no layers to compare: {why}. Use fuzz check")
    spec = prepare(str(read.spec), executor)
    rows = measured(cutter, layers, spec, executor)
    if wrong := wrong_rows(rows):
        return Diffed(rows[wrong[0]].outcome, str(spec), tuple(rows), wrong[0], tuple(notes))
    whole = check_file(request.file, request.spec, executor).outcome
    if not (whole.is_bug or whole.verdict == "unsupported"):
        is_blind = whole.verdict == "ok" and not any(row.outcome.is_judged for row in rows)
        return Diffed(rows[0].outcome if is_blind else whole, str(spec), (*rows,), None, (*notes,))
    check = partial(executor.check, spec=spec, patient=True)
    if (as_a_graph := check(model)).verdict != whole.verdict:
        notes.append("it only fails as it is written, and not as a graph of ops. Use fuzz reduce")
        return Diffed(whole, str(spec), tuple(rows), None, tuple(notes))
    first, outcome = first_failing(model, layers, as_a_graph, check)
    if rows[first].outcome.is_judged:
        notes.append(
            "each layer is right by itself, so the fault needs a fusion, or other sizes or values. "
            "The model was cut shorter until it passed"
        )
    else:
        rows[:first] = (replace(row, outcome=Outcome("ok")) for row in rows[:first])
    rows[first] = replace(rows[first], outcome=outcome)
    return Diffed(outcome, str(spec), tuple(rows), first, tuple(notes))


def between_files(file: File, other: File, enter: Enter) -> Diffed:
    require_onnx()
    from corpus.onnx.intake import read_onnx
    from corpus.onnx.load import load_model
    from corpus.onnx.read import read_model
    from corpus.onnx.reference import with_reference
    from fuzz.diff.matching import Version
    from fuzz.diff.models import between

    with the_file(file) as one, the_file(other) as two:
        paths = [model.path for path in (one, two) if (model := model_file(path))]
        if len(paths) < 2:
            raise InputError("two files must both be ONNX models. Give one, and a --target")
        read = read_onnx(paths[0], Path(file.inputs) if file.inputs else None, file.dims)
        unfed = read_model(load_model(paths[1]))
    arguments = {Ref(each.name): each.value() for each in read.program.arguments}
    sources = [read.named.get(each.name) for each in unfed.declared]
    sources = sources if arguments.keys() >= set(sources) else list(arguments)
    ranks = [arguments[ref].dim() for ref in sources if ref]
    if ranks != [len(each.dims) for each in unfed.declared]:
        raise InputError(
            f"{file.path} and {other.path} take different inputs. Give two of one model"
        )
    fed = [
        arguments[r].to(each.dtype) for r, each in zip(sources, unfed.declared, strict=True) if r
    ]
    try:
        program = with_reference(unfed.fed([fed]), may_stand_in=True)
    except InputError as error:
        raise InputError(f"{other.path}: {error}") from None
    given = {r: Ref(each.name) for r, each in zip(sources, program.arguments, strict=True) if r}
    first, second = Version(read.program, read.named), Version(program, unfed.named)
    if not (rows := between(first, second, given)):
        raise InputError(
            f"no layer of {other.path} matches one of {file.path}. Give two of one model"
        )
    wrong = wrong_rows(rows)
    outcome = rows[wrong[0]].outcome if wrong else reduce(Outcome.joined, (r.outcome for r in rows))
    notes = (
        *read.notes,
        f"{len(rows)} of the first model's {len(first.computed)} results are paired",
    )
    if not wrong and (counts := {len(each.model.outputs) for each in (first, second)}) - {
        min(counts)
    }:
        outcome = Outcome(
            "mismatch", f"{len(program.outputs)} outputs, expected {len(first.model.outputs)}"
        )
    return Diffed(outcome, "", tuple(rows), next(iter(wrong), None), notes)
