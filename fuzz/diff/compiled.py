"""A model's layers on a target.

One compile holds every layer side by side, each on the reference's operands, and gives their own
errors. Another holds the whole model with each layer's results exposed, for the total errors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import torch

from corpus.device import CPU, placed
from corpus.printer import to_case
from corpus.program import Program
from corpus.program.edit import merge
from fuzz.diff.errors import Alone, eager_and_exact, worst_errors
from fuzz.diff.layers import Cutter, Layer, up_to
from fuzz.diff.rows import Errors, Row, wrong_rows
from fuzz.oracle.attempt import Attempt
from fuzz.oracle.executor import Executor, outcome_of
from fuzz.oracle.judge import as_witness
from fuzz.oracle.observations import on_the_host, outputs
from fuzz.oracle.verdict import EAGER, ORACLE, Outcome
from fuzz.targets import Spec
from fuzz.workers.sandbox import Death, Enter

_JUDGING = 8  # times the patience of one stage, for all the layers together


def measured(cutter: Cutter, layers: Sequence[Layer], spec: Spec, executor: Executor) -> list[Row]:
    """Where the target does not take the layers side by side, each row says why."""
    works = (partial(_own, layers, spec), partial(_total, cutter.exposed(layers), layers, spec))
    rows, totals = _in_forks(works, spec, executor)
    if isinstance(rows, Outcome):
        unknown = Outcome("unstable", f"the layers cannot be checked apart ({rows})")
        rows = [Row(each.name, each.op, unknown) for each in layers]
    if isinstance(totals, Outcome):
        return rows
    return [replace(row, total=total) for row, total in zip(rows, totals, strict=True)]


def wrong_layers(model: Program, spec: Spec, executor: Executor) -> list[Layer]:
    """Those that are wrong by themselves, up to the first that is plainly so."""
    layers = Cutter(model).layers()
    (rows,) = _in_forks([partial(_own, layers, spec, stops=True)], spec, executor)
    return [] if isinstance(rows, Outcome) else [layers[at] for at in wrong_rows(rows)]


def first_failing(
    model: Program, layers: Sequence[Layer], failure: Outcome, check: Callable[[Program], Outcome]
) -> tuple[int, Outcome]:
    """The layer with which the model first fails as it does whole. No other result is exposed."""
    passing, failing, outcome = 0, len(layers), failure
    while failing - passing > 1:
        count = (passing + failing) // 2
        if (found := check(up_to(model, layers, count))).verdict == failure.verdict:
            failing, outcome = count, found
        else:
            passing = count
    return failing - 1, outcome


def _in_forks(works: Sequence[Callable[[Enter], Any]], spec: Spec, executor: Executor) -> list[Any]:
    executor.load(spec)
    seconds = executor.patience
    results = executor.run_all(works, seconds, {ORACLE: _JUDGING * seconds})
    limits = replace(executor.limits, seconds=seconds)
    return [outcome_of(each, limits) if isinstance(each, Death) else each for each in results]


def _own(
    layers: Sequence[Layer], spec: Spec, enter: Enter, stops: bool = False
) -> list[Row] | Outcome:
    results = _results(merge([each.alone for each in layers]), spec, enter)
    if isinstance(results, Outcome):
        return results
    rows, spec = [], spec.as_declared()
    for layer, actual in zip(layers, _by_layer(results, layers), strict=True):
        alone = Alone(layer.alone, spec.target)
        outcome = alone.judged(actual)
        if outcome.is_bug and layer.alone.is_onnx:
            from fuzz.oracle.witness import witnessed  # it needs an extra

            outcome = witnessed(outcome, layer.alone, as_witness, spec)
        rows.append(Row(layer.name, layer.op, outcome, None if stops else alone.errors(actual)))
        if stops and outcome.is_bug and not outcome.signature.is_habit:
            break
    return rows


def _total(
    exposed: Program, layers: Sequence[Layer], spec: Spec, enter: Enter
) -> list[Errors] | Outcome:
    if isinstance(results := _results(exposed, spec, enter), Outcome):
        return results
    columns = (_by_layer(each, layers) for each in (results, *eager_and_exact(exposed)))
    return [worst_errors(*each) for each in zip(*columns, strict=True)]


def _by_layer(values: Sequence[Any], layers: Sequence[Layer]) -> Iterator[list[Any]]:
    supply = iter(values)
    return (list(islice(supply, len(each.results))) for each in layers)


def _results(program: Program, spec: Spec, enter: Enter) -> list[Any] | Outcome:
    enter(EAGER)
    spec = spec.as_declared().reading(program.dialect.name)
    case = program.dialect.to_case(program) if spec.device == CPU else to_case(program, spec.device)
    attempt, given = Attempt(spec, enter), []
    with torch.no_grad(), placed(case.device), attempt.job(case, program) as job:
        compiled = spec.target.compile(job)
        attempt.enter("run")
        given = list(on_the_host(outputs(compiled(*case.inputs()))).values())
    enter(ORACLE)
    if not attempt.failure and len(given) != len(program.outputs):
        return Outcome("mismatch", f"{len(given)} outputs, expected {len(program.outputs)}")
    return attempt.failure or given
