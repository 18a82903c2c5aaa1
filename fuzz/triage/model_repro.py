"""The repro of an ONNX model: one script with the model as text, and its file beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from corpus.onnx import kernels
from corpus.onnx.mending import needed_kernels
from corpus.onnx.reference import SOUND_OPSET, is_misread, stood_in_for
from corpus.onnx.script import INPUT_NAMES, print_model
from corpus.other_values import with_other_values
from corpus.program import Printed, Program
from fuzz.oracle.verdict import RANDOM, Difference, Outcome
from fuzz.targets import Spec, onnxruntime
from fuzz.targets.passes import rewrites
from fuzz.triage.repro import subject_of
from fuzz.triage.watchdog import watchdog_for


def write_repro(
    program: Program, spec: Spec, outcome: Outcome, title: str, data_name: str
) -> Printed:
    watchdog, recipe = (
        watchdog_for(spec, outcome),
        spec.target.recipe(
            spec.options, replace(subject_of(program), differs=bool(outcome.difference))
        ),
    )
    difference = outcome.difference
    if outcome.values:
        later = min(program.bindings, len(INPUT_NAMES) - 1)
        program = with_other_values(program, later)
        difference = difference and replace(difference, binding=later)
    imports, check = [*watchdog.imports, *recipe.imports], []
    if difference is None:
        check = [f"run(*{feed}.values())" for feed in INPUT_NAMES[: program.bindings]]
    else:
        more, check = _reference(program, spec)
        imports += more
        check += _comparison(difference)
    printed = print_model(
        program,
        doc=title,
        data_name=data_name,
        comments=[f"target: {spec.shortened()}"],
        imports=imports,
    )
    lines = ["", *watchdog.before, *recipe.body, "", *check, *watchdog.after]
    return Printed(printed.source + "\n".join(lines) + "\n", printed.data)


def _reference(program: Program, spec: Spec) -> tuple[Sequence[str], list[str]]:
    session = "reference = ort.InferenceSession(model.SerializeToString(), settings)"
    if spec.options.get(rewrites.ENGINE) == "runtime" and spec.target.without_pass:
        return [], [session]
    if not stood_in_for(program):
        imports = ["from onnx.reference import ReferenceEvaluator"]
        model = "model"
        if any(is_misread(call.op) for call in program.calls):
            imports.append("from onnx.version_converter import convert_version")
            model = f"convert_version(model, {SOUND_OPSET})"
        if not (own := needed_kernels(program)):
            return imports, [f"reference = ReferenceEvaluator({model})"]
        evaluator = f"reference = ReferenceEvaluator({model}, new_ops=[{', '.join(own)}])"
        return [*imports, *kernels.IMPORTS], [*own.values(), evaluator]
    return onnxruntime.IMPORTS, [*onnxruntime.UNOPTIMISED, session]


def _comparison(difference: Difference) -> list[str]:
    feed, at, kind = INPUT_NAMES[difference.binding], difference.index, difference.kind
    lines = [f"run(*{INPUT_NAMES[0]}.values())"] if difference.binding else []
    if kind == "count":
        lines.append(f"actual, expected = len(run(*{feed}.values())), len(model.graph.output)")
        return [*lines, 'assert actual == expected, f"{actual} outputs, expected {expected}"']
    lines += [
        f"expected = reference.run(None, {feed})[{at}]",
        f"actual = run(*{feed}.values())[{at}]",
    ]
    tolerance = f"{difference.tolerance:.2g}"
    if kind == RANDOM:
        got = f"np.float64(actual).{difference.statistic}()"
        return [*lines, f"assert abs({got} - {difference.expected}) <= {tolerance}, {got}"]
    if difference.statistic and difference.whole:
        lines.append("rms = np.sqrt(np.mean((np.float64(actual) - np.float64(expected)) ** 2))")
        return [*lines, f"assert rms <= {tolerance}, rms"]
    if kind != "values":
        got, want = f"actual.{kind}", f"expected.{kind}"
        return [*lines, f'assert {got} == {want}, f"got {{{got}}}, expected {{{want}}}"']
    # Where one tolerance cannot serve all elements, only the one that is surely wrong is compared.
    element = "" if difference.whole else str(list(difference.position))
    if not difference.tolerance:
        return [*lines, f"np.testing.assert_array_equal(actual{element}, expected{element})"]
    pair = f"np.float64(actual{element}), np.float64(expected{element})"
    return [*lines, f"np.testing.assert_allclose({pair}, rtol=0, atol={tolerance})"]
