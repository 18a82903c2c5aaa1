"""The repro of a PyTorch program: its case file, with the lines that compile it and compare."""

from __future__ import annotations

import torch

from corpus.printer import print_case
from corpus.program import Printed, Program
from corpus.program.edit import observe
from fuzz.oracle.verdict import Difference, Outcome
from fuzz.targets import Spec
from fuzz.targets.target import Recipe, Subject
from fuzz.triage.watchdog import watchdog_for

_INPUTS = ("get_inputs()", "get_other_inputs()", "get_more_inputs()[0]")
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
    watchdog, printed = (
        watchdog_for(spec, outcome),
        print_case(program, doc=title, data_name=data_name),
    )
    recipe = spec.target.recipe(spec.options, subject_of(program, not spec.target.is_reference))
    check = _check(program, recipe, outcome.difference, plain)
    lines = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *watchdog.imports,
        *dict.fromkeys(recipe.imports),
        *[_LEAVES] * any("tree_leaves(" in line for line in check),
        "",
        *watchdog.before,
        "torch.set_grad_enabled(False)",
        "model = Model().eval()",
        *recipe.body,
        *([""] if recipe.body[-1].startswith(" ") else []),
        *check,
        *watchdog.after,
    ]
    main = "\n".join(f"    {line}".rstrip() for line in lines)
    source = f'{printed.source.rstrip()}\n\n\nif __name__ == "__main__":\n{main}\n'
    return Printed(source, printed.data)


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
    if difference.kind != "values":
        got, want = f"actual.{difference.kind}", f"expected.{difference.kind}"
        return [*lines, f'assert {got} == {want}, f"got {{{got}}}, expected {{{want}}}"']
    if plain:
        return [
            *lines,
            f"wide = [x.double() if x.is_floating_point() else x for x in {inputs}]",
            "exact = Model().eval().double()(*wide)" + f"[{at}]" * several,
            "if not torch._dynamo.utils.same(expected, actual, fp64_ref=exact, equal_nan=True):",
            "    torch.testing.assert_close(actual, expected, equal_nan=True)",
        ]
    # Where one tolerance cannot serve all elements, only the one that is surely wrong is compared.
    element = "" if difference.whole else str(list(difference.position))
    options = f"rtol=0, atol={difference.tolerance:.2g}, equal_nan=True"
    return [*lines, f"torch.testing.assert_close(actual{element}, expected{element}, {options})"]
