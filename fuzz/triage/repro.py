"""The repro of a PyTorch program: its case file, with the lines that compile it and compare."""

from __future__ import annotations

import torch

from corpus.case import Case
from corpus.device import CUDA, script_for
from corpus.printer import print_case
from corpus.program import Printed, Program
from corpus.program.edit import observe
from corpus.quoting import string
from fuzz.oracle.slopes import FINITE_DIFFERENCES
from fuzz.oracle.verdict import Difference, Outcome
from fuzz.targets import Spec
from fuzz.targets.target import Recipe, Subject
from fuzz.triage.watchdog import watchdog_for

_INPUTS = ("get_inputs()", "get_other_inputs()", "get_more_inputs()[0]")
_SEEDED = ["def seeded(make):", "    torch.manual_seed(0)", "    return make()", ""]
_LEAVES = "from torch.utils._pytree import tree_leaves"


def subject_of(program: Program, may_run: bool = True) -> Subject:
    ends = [
        *(each.value() for each in program.arguments),
        *(observe(program).outputs if may_run else ()),
    ]
    bfloat16 = any(getattr(each, "dtype", None) == torch.bfloat16 for each in ends)
    return Subject(program.dialect.to_case(program), printed=True, bfloat16=bfloat16)


def write_repro(
    program: Program,
    spec: Spec,
    outcome: Outcome,
    title: str,
    data_name: str,
    *,
    plain: bool = False,
) -> Printed:
    """A case file that exits non-zero while the bug lives, and with 0 once it is fixed.

    With `plain`, wrong values are shown as PyTorch asks of fuzzers: at the default tolerances, and
    against a run in float64.
    """
    found = outcome.difference
    only = None if program.is_flat else _key(found.label) if found else ""
    printed = print_case(program, doc=title, data_name=data_name, only=only)
    subject = subject_of(program, not spec.target.is_reference)
    recipe = spec.target.recipe(spec.options, subject)
    if subject.case.scenario:
        check = scenario_check(recipe, found, len(program.outputs) == 1)
    else:
        check = _check(program, recipe, found, plain)
    main = main_block(subject.case, spec, outcome, recipe, check)
    return Printed(script_for(spec.device, f"{printed.source.rstrip()}\n\n\n{main}"), printed.data)


def main_block(
    case: Case, spec: Spec, outcome: Outcome, recipe: Recipe, check: list[str], new: str = "Model()"
) -> str:
    watchdog, trains = watchdog_for(spec, outcome), case.scenario and case.scenario.trains
    start = (
        [f"model = {new}"] if trains else ["torch.set_grad_enabled(False)", f"model = {new}.eval()"]
    )
    lines = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *watchdog.imports,
        *dict.fromkeys(recipe.imports),
        *[_LEAVES] * any("tree_leaves(" in line for line in check),
        "",
        *watchdog.before,
        *_SEEDED * ("seeded(" in new),
        *start,
        *recipe.body,
        *([""] if recipe.body[-1].startswith(" ") or check[0].startswith("def ") else []),
        *(line.replace("NEW_MODEL", start[-1].partition(" = ")[2]) for line in check),
        *["torch.cuda.synchronize()"] * (spec.device == CUDA and not outcome.difference),
        *watchdog.after,
    ]
    main = "\n".join(f"    {line}".rstrip() for line in lines)
    return f'if __name__ == "__main__":\n{main}\n'


def _key(label: str) -> str:
    """A scenario's name for an observation, without the way into what that holds."""
    return label.partition("[")[0]


def scenario_check(recipe: Recipe, found: Difference | None, is_single: bool) -> list[str]:
    lines, call = [], "compiled"
    if recipe.returns != "the same":
        outputs = "[torch.as_tensor(out) for out in tree_leaves(compiled(*inputs))]"
        lines, call = ["def call(*inputs):", f"    return {outputs}{'[0]' * is_single}", ""], "call"
    if found is None:
        return [*lines, f"scenario(model, {call})"]
    if found.label.endswith(FINITE_DIFFERENCES):
        return [
            "inputs = [x.double() if x.is_floating_point() else x for x in get_inputs()]",
            "names, weights = zip(*model.double().named_parameters(), ('', torch.ones(0)))",
            "",
            "def call(*given):",
            "    held = dict(zip(names[:-1], given[len(inputs) :]))",
            "    return torch.func.functional_call(model, held, given[: len(inputs)])",
            "",
            "assert torch.autograd.gradcheck(call, (*inputs, *weights), raise_exception=False)",
        ]
    key = _key(found.label)
    is_whole = found.kind in ("type", "value", "count")
    way = f"[{string(key)}]" + ("" if is_whole else found.label.removeprefix(key))
    lines += [
        "reference = NEW_MODEL",
        f"expected = scenario(reference, reference){way}",
        f"actual = scenario(model, {call}){way}",
    ]
    if found.kind == "type" and key == found.label:
        return [*lines, "assert type(actual) is type(expected), (actual, expected)"]
    if is_whole:
        return [*lines, "assert repr(actual) == repr(expected), (actual, expected)"]
    return [*lines, assertion(found)]


def case_check(case: Case, recipe: Recipe, found: Difference | None) -> list[str]:
    """For a case file that someone wrote, whose results may have any structure."""
    if case.scenario:
        is_single = torch.is_tensor(case.module(*case.inputs()))
        return scenario_check(recipe, found, is_single)
    inputs = _INPUTS[found.binding if found else len(case.bindings) - 1]
    lines = ["compiled(*get_inputs())"] * (inputs != _INPUTS[0])
    if found is None:
        return [*lines, f"compiled(*{inputs})"]
    way = {"input": f"inputs[{found.index}]", "buffer": f"model.{found.label}"}.get(found.place)
    way = way or (f"out{found.label}" if found.label else f"tree_leaves(out)[{found.index}]")
    lines += ["def look(model, function):", f"    inputs = seeded(lambda: {inputs})"]
    is_whole = found.kind in ("type", "value", "count")
    lines += ["    out = function(*inputs)", f"    return {'out' if is_whole else way}", ""]
    lines += [
        "reference = NEW_MODEL",
        "expected, actual = look(reference, reference), look(model, compiled)",
    ]
    whole = "assert repr(actual) == repr(expected), (actual, expected)"
    return [*lines, whole if is_whole else assertion(found)]


def assertion(difference: Difference) -> str:
    """For a wrong dtype, shape or value."""
    if difference.kind != "values":
        got, want = f"actual.{difference.kind}", f"expected.{difference.kind}"
        return f'assert {got} == {want}, f"got {{{got}}}, expected {{{want}}}"'
    # Where one tolerance cannot serve all elements, only the one that is surely wrong is compared.
    element = "" if difference.whole else str(list(difference.position))
    options = f"rtol=0, atol={difference.tolerance:.2g}, equal_nan=True"
    return f"torch.testing.assert_close(actual{element}, expected{element}, {options})"


def _check(
    program: Program, recipe: Recipe, difference: Difference | None, plain: bool
) -> list[str]:
    if difference is None:
        return [f"compiled(*{inputs})" for inputs in _INPUTS[: program.bindings]]
    inputs, at = _INPUTS[difference.binding], difference.index
    lines = [f"compiled(*{_INPUTS[0]})"] * bool(difference.binding)
    several, anything = len(program.outputs) > 1, recipe.returns == "anything"
    result = f"tree_leaves(compiled(*{inputs}))" if anything else f"compiled(*{inputs})"
    is_list = several or recipe.returns != "the same"
    if difference.kind == "count":
        count = difference.expected
        return [
            f"out = {result}",
            f"count = len(out){'' if is_list else ' if isinstance(out, (tuple, list)) else 1'}",
            f'assert count == {count}, f"{{count}} outputs, expected {count}"',
        ]
    if difference.place == "input":
        lines += [
            f"eager_inputs, inputs = {inputs}, {inputs}",
            "model(*eager_inputs)",
            "compiled(*inputs)",
            f"expected, actual = eager_inputs[{at}], inputs[{at}]",
        ]
    else:
        # A compiler may change the model that it is given, and a call may change its buffers.
        has_state = len(program.arguments) < len(program.inputs)
        eager = "reference" if has_state else "model"
        lines += ["reference = Model().eval()"] * has_state
        if difference.place == "buffer":
            lines += [f"reference(*{inputs})", f"compiled(*{inputs})"]
            lines += [f"expected, actual = reference.{difference.label}, model.{difference.label}"]
        else:
            actual = result + f"[{at}]" * is_list
            converts = anything and difference.kind != "type"
            lines += [
                f"expected = {eager}(*{inputs})" + f"[{at}]" * several,
                f"actual = torch.as_tensor({actual})" if converts else f"actual = {actual}",
            ]
    if difference.kind == "type":
        return [
            *lines,
            "assert torch.is_tensor(actual) and actual.layout == expected.layout, actual",
        ]
    if plain and difference.kind == "values":
        return [
            *lines,
            f"wide = [x.double() if x.is_floating_point() else x for x in {inputs}]",
            "exact = Model().eval().double()(*wide)" + f"[{at}]" * several,
            "if not torch._dynamo.utils.same(expected, actual, fp64_ref=exact, equal_nan=True):",
            "    torch.testing.assert_close(actual, expected, equal_nan=True)",
        ]
    return [*lines, assertion(difference)]
