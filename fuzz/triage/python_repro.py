"""The repro of a Python program: its text, with the lines that run it twice and compare."""

from __future__ import annotations

import inspect
import re
from textwrap import indent

import torch

from corpus.case import Case
from corpus.python import describe
from corpus.python.play import compiled, new_module, quietly
from fuzz.oracle.verdict import TEXT, Outcome
from fuzz.targets import Spec
from fuzz.targets.target import Subject
from fuzz.triage.watchdog import watchdog_for

_BY_REPR = """\
expected = [repr(seen) for seen in run(lambda f: f)]
actual = [repr(seen) for seen in run(compile)]
assert actual == expected, f"{actual}, expected {expected}\""""
_BY_PRINT = """\
with contextlib.redirect_stdout(io.StringIO()) as expected:
    list(run(lambda f: f))
with contextlib.redirect_stdout(io.StringIO()) as actual:
    list(run(compile))
assert actual.getvalue() == expected.getvalue(), (actual.getvalue(), expected.getvalue())"""
_BY_FACTS = """\
def all_facts(compile):
    facts, seen = {}, {}
    for at, values in enumerate(run(compile), 1):
        describe(values, f"step {at}", facts, seen)
    return facts

expected, actual = all_facts(lambda f: f), all_facts(compile)
for path in {**expected, **actual}:
    due, given = expected.get(path), actual.get(path)
    if torch.is_tensor(due) and torch.is_tensor(given) and due.dtype == given.dtype:
        is_close = due.shape == given.shape and torch.allclose(given, due, equal_nan=True)
        assert is_close, f"{path}: {given}, expected {due}"
    else:
        assert repr(given) == repr(due), f"{path}: {given}, expected {due}\""""
_IN_A_MODULE = """\
def compile(f):
    model, built = torch.nn.Module(), []
    model.forward = f

    def call(*inputs):
        if not built:
{}
            built.append(compiled)
        return built[0](*inputs)

    return call
"""


def may_use_repr(text: str) -> bool:
    """Whether any right compiler gives values that are written as eager's are."""
    with quietly():
        exec(compiled(text), module := new_module())
        try:
            written = str([repr(each) for each in module["run"](lambda f: f)])
        except Exception:
            return False
    return not re.search(r" at 0x|grad_fn|\{[^{}:]*,[^{}:]*\}|\d\.\d{4}", written)


def main_block(spec: Spec, outcome: Outcome, by_repr: bool = False) -> str:
    """With `by_repr` it compares how the values are written, which is short but sees less."""
    recipe = spec.target.recipe(spec.options, Subject(Case(torch.nn.Module(), ()), printed=True))
    watchdog, lines = watchdog_for(spec, outcome), "\n".join(recipe.body)
    if spec.target.is_built_in:
        lines = lines.replace("compiled = model", "compile = lambda f: f")
        lines = re.sub(r"compiled = torch.compile\(model(, )?", "compile = torch.compile(", lines)
    else:
        lines = _IN_A_MODULE.format(
            indent(lines.replace("tuple(get_inputs())", "inputs"), " " * 12)
        )
    imports, helper = [*watchdog.imports, *recipe.imports], ""
    if not outcome.difference:
        check = "list(run(compile))"
    elif outcome.difference.kind == TEXT:
        check, imports = _BY_PRINT, ["import contextlib", "import io", *imports]
    elif by_repr:
        check = _BY_REPR
    else:
        check, imports = _BY_FACTS, [*(f"import {name}" for name in describe.IMPORTS), *imports]
        helper = re.sub(
            r"\(value: .*", "(value, path, facts, seen):", inspect.getsource(describe.describe)
        )
        helper = re.sub(r"  # type: .*", "", helper) + "\n\n"
    parts = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *dict.fromkeys(imports),
        *watchdog.before,
        lines,
        check,
        *watchdog.after,
    ]
    return f'{helper}if __name__ == "__main__":\n' + indent("\n".join(parts), "    ") + "\n"
