"""The repro of a PyTorch program: its case file, with the lines that compile it and compare."""

from __future__ import annotations

import torch

from corpus.case import Case
from corpus.device import CUDA, script_for
from corpus.printer import print_case
from corpus.program import Printed, Program
from corpus.program.edit import observe
from fuzz.oracle.verdict import MEMORY, Outcome
from fuzz.targets import Spec
from fuzz.targets.target import Recipe, Subject
from fuzz.triage.repro_checks import key_in_scenario, program_check
from fuzz.triage.watchdog import watchdog_for

_SEEDED = ["def seeded(make):", "    torch.manual_seed(0)", "    return make()", ""]
_LEAVES = "from torch.utils._pytree import tree_leaves"


def subject_of(program: Program, may_run: bool = True) -> Subject:
    may_run &= not program.is_python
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
    needs_all = program.is_flat or (found and found.kind == MEMORY)
    only = None if needs_all else key_in_scenario(found.label) if found else ""
    printed = print_case(program, doc=title, data_name=data_name, only=only)
    subject = subject_of(program, not spec.target.is_reference)
    recipe = spec.target.recipe(spec.options, subject)
    check = program_check(program, subject.case, recipe, outcome, plain)
    main = main_block(subject.case, spec, outcome, recipe, check)
    source = script_for(spec.device, f"{printed.source.rstrip()}\n\n\n{main}")
    return Printed(spec.with_stand_in(source), printed.data)


def main_block(
    case: Case, spec: Spec, outcome: Outcome, recipe: Recipe, check: list[str], new: str = "Model()"
) -> str:
    watchdog, trains = watchdog_for(spec, outcome), case.scenario and case.scenario.trains
    start = (
        [f"model = {new}"] if trains else ["torch.set_grad_enabled(False)", f"model = {new}.eval()"]
    )
    lines = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *(
            ("import contextlib", "import io")
            if any("redirect_stdout" in line for line in check)
            else ()
        ),
        *watchdog.imports,
        *dict.fromkeys(recipe.imports),
        *([_LEAVES] if any("tree_leaves(" in line for line in check) else []),
        "",
        *watchdog.before,
        *_SEEDED * any("seeded(" in line for line in (new, *check)),
        *start,
        *recipe.body,
        *([""] if recipe.body[-1].startswith(" ") or check[0].startswith("def ") else []),
        *(line.replace("NEW_MODEL", start[-1].partition(" = ")[2]) for line in check),
        *(["torch.cuda.synchronize()"] if spec.device == CUDA and not outcome.difference else []),
        *watchdog.after,
    ]
    main = "\n".join(f"    {line}".rstrip() for line in lines)
    return f'if __name__ == "__main__":\n{main}\n'
