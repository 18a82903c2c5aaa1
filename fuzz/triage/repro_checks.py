"""The lines of a repro that call the compiled model, and fail while it differs from eager."""

from __future__ import annotations

import inspect
from dataclasses import replace

import torch

from corpus.case import Case
from corpus.other_values import change_values
from corpus.program import Program
from corpus.quoting import string
from fuzz.oracle.layout import EARLIER
from fuzz.oracle.scenario import OTHER_VALUES
from fuzz.oracle.slopes import FINITE_DIFFERENCES
from fuzz.oracle.verdict import MEMORY, RANDOM, STRIDES, TEXT, Difference, Outcome
from fuzz.targets.target import Recipe

_INPUTS = ("get_inputs()", "get_other_inputs()", "get_more_inputs()[0]")
_OTHER = "with_other_values(get_inputs())"
_OTHER_LINES = [
    *inspect.getsource(change_values).splitlines(),
    "",
    "def with_other_values(inputs):",
    "    change_values([x for x in tree_leaves(inputs) if torch.is_tensor(x)])",
    "    return inputs",
    "",
]
_SHARES = (
    "a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr(), a.data_ptr() == b.data_ptr()"
)
_LISTENING = "with contextlib.redirect_stdout(io.StringIO()) as printed:"
_AS_WRITTEN = "assert repr(actual) == repr(expected), (actual, expected)"
_WHOLE = ("type", "value", "count")


def key_in_scenario(label: str) -> str:
    """A scenario's name for an observation, without the way into what that holds."""
    return "" if label.startswith(OTHER_VALUES) else label.partition("[")[0]


def _calls_before(outcome: Outcome, last: int) -> tuple[list[str], str]:
    """The lines that location up to the call that fails, and that call's inputs."""
    if outcome.values:
        return [*_OTHER_LINES, "compiled(*get_inputs())"], _OTHER
    binding = outcome.difference.binding if outcome.difference else last
    before = _INPUTS[:binding] if outcome.difference is None else _INPUTS[: min(binding, 1)]
    return [f"compiled(*{each})" for each in before], _INPUTS[binding]


def scenario_check(recipe: Recipe, outcome: Outcome, is_single: bool) -> list[str]:
    found, lines, call = outcome.difference, [], "compiled"
    if recipe.returns != "the same":
        outputs = "[torch.as_tensor(out) for out in tree_leaves(compiled(*inputs))]"
        lines, call = ["def call(*inputs):", f"    return {outputs}{'[0]' * is_single}", ""], "call"
    if outcome.values:
        lines += [*_OTHER_LINES, f"scenario(model, {call})"]
        if found is None:
            return [*lines, f"compiled(*{_OTHER})"]
        index = int(found.label.removeprefix(OTHER_VALUES).strip("[]"))
        return lines + _looking(replace(found, label="", index=index), _OTHER)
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

    def way(label: str, is_whole: bool = False) -> str:
        key = key_in_scenario(label)
        return f"[{string(key)}]" + ("" if is_whole else label.removeprefix(key))

    if found.kind in (MEMORY, TEXT):
        lines += ["def look(model, function):"]
        if found.kind == TEXT:
            lines += [f"    {_LISTENING}", "        scenario(model, function)"]
            lines += ["    return printed.getvalue()", ""]
        else:
            pair = (f"seen{way(each)}" for each in (found.label, found.other[1]))
            lines += [
                "    seen = scenario(model, function)",
                f"    a, b = {', '.join(pair)}",
                f"    return {_SHARES}",
                "",
            ]
        both = f"expected, actual = look(reference, reference), look(model, {call})"
        return [*lines, "reference = NEW_MODEL", both, _AS_WRITTEN]
    lines += [
        "reference = NEW_MODEL",
        f"expected = scenario(reference, reference){way(found.label, found.kind in _WHOLE)}",
        f"actual = scenario(model, {call}){way(found.label, found.kind in _WHOLE)}",
    ]
    if found.kind == "type" and key_in_scenario(found.label) == found.label:
        return [*lines, "assert type(actual) is type(expected), (actual, expected)"]
    return [*lines, _AS_WRITTEN if found.kind in _WHOLE else assertion(found)]


def case_check(case: Case, recipe: Recipe, outcome: Outcome) -> list[str]:
    """For a case file that someone wrote, whose results may have any structure."""
    if case.scenario:
        return scenario_check(recipe, outcome, torch.is_tensor(case.module(*case.inputs())))
    found = outcome.difference
    if found and found.other[:1] == (EARLIER,):
        outcome = replace(outcome, values="")  # any two calls show it
    lines, inputs = _calls_before(outcome, len(case.bindings) - 1)
    return lines + (_looking(found, inputs) if found else [f"compiled(*{inputs})"])


def _way(place: str, label: str) -> str:
    """To a tensor, from the names in `look`."""
    if place in ("input", "buffer"):
        return f"inputs[{label}]" if place == "input" else f"model.state_dict()[{string(label)}]"
    result = "function(*inputs)" if place == EARLIER else "out"
    return f"tree_leaves({result})[{label}]" if label.isdigit() else f"{result}{label}"


def _looking(found: Difference, inputs: str) -> list[str]:
    seen = _way(found.place, found.label or str(found.index))
    call = ["out = function(*inputs)"]
    if found.kind == TEXT:
        call, seen = [_LISTENING, "    function(*inputs)"], "printed.getvalue()"
    elif found.kind == MEMORY:
        call, seen = [*call, f"a, b = {seen}, {_way(*found.other)}"], _SHARES
    body = [f"inputs = seeded(lambda: {inputs})", *call]
    body.append(f"return {'out' if found.kind in _WHOLE else seen}")
    return [
        "def look(model, function):",
        *(f"    {line}" for line in body),
        "",
        "reference = NEW_MODEL",
        "expected, actual = look(reference, reference), look(model, compiled)",
        _AS_WRITTEN if found.kind in (*_WHOLE, MEMORY, TEXT) else assertion(found),
    ]


def assertion(difference: Difference) -> str:
    """For what is wrong with one tensor."""
    tolerance = f"{difference.tolerance:.2g}"
    if difference.kind == STRIDES:
        return "assert actual.is_contiguous(), actual.stride()"
    if difference.kind == RANDOM:
        got = f"actual.double().{difference.statistic}()"
        return f"assert abs({got} - {difference.expected}) <= {tolerance}, {got}"
    if difference.kind != "values":
        got, want = f"actual.{difference.kind}", f"expected.{difference.kind}"
        return f'assert {got} == {want}, f"got {{{got}}}, expected {{{want}}}"'
    if difference.statistic and difference.whole:
        error = "(actual.cdouble() - expected).abs().square().mean().sqrt()"
        return f"assert (rms := {error}) <= {tolerance}, rms"
    # Where one tolerance cannot serve all elements, only the one that is surely wrong is compared.
    element = "" if difference.whole else str(list(difference.position))
    options = f"rtol=0, atol={tolerance}, equal_nan=True"
    return f"torch.testing.assert_close(actual{element}, expected{element}, {options})"


def program_check(
    program: Program, case: Case, recipe: Recipe, outcome: Outcome, plain: bool
) -> list[str]:
    """For a printed program, whose results are a tensor or a tuple of them."""
    if case.scenario:
        return scenario_check(recipe, outcome, len(program.outputs) == 1)
    if (difference := outcome.difference) is None or difference.kind == MEMORY:
        return case_check(case, recipe, outcome)
    (lines, inputs), at = _calls_before(outcome, 0), difference.index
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
        lines += ["reference = Model().eval()"] if has_state else []
        if difference.place == "buffer":
            lines += [f"reference(*{inputs})", f"compiled(*{inputs})"]
            lines += [f"expected, actual = reference.{difference.label}, model.{difference.label}"]
        else:
            actual = result + (f"[{at}]" if is_list else "")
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
