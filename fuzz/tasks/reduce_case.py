"""`fuzz reduce` for a case file whose failure no graph holds, such as one with a scenario."""

from __future__ import annotations

import ast
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from corpus import intake
from corpus.case import Case
from corpus.device import script_for
from corpus.errors import InputError
from corpus.intake.cuda import to_cpu
from corpus.intake.script import is_case_file
from corpus.printer.values import DATA_MARKER
from corpus.program import Printed
from corpus.quoting import string
from fuzz import targets
from fuzz.confinement.footprint import Touch, is_within
from fuzz.host.namespaces import Theirs
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.executor import Executor, is_too_dear, outcome_of
from fuzz.oracle.judge import judge
from fuzz.oracle.verdict import Outcome
from fuzz.scripts.diagnosis import needs
from fuzz.targets import Spec
from fuzz.targets.target import Subject
from fuzz.tasks.progress import report_source, triage_source
from fuzz.tasks.requests import Reduce, Reduced
from fuzz.triage import python_repro
from fuzz.triage.confirm import run_afresh, shows
from fuzz.triage.environment import about_the_place
from fuzz.triage.repro import main_block
from fuzz.triage.repro_checks import case_check
from fuzz.triage.source import SourceSubject, headed, title_of
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel

_DATA = re.compile(r"""with_name\(["']([^"'/]+)["']\)""")


def reduce_case(
    text: str,
    copy: Path,
    spec: Spec,
    first: Outcome,
    request: Reduce,
    executor: Executor,
    channel: Channel,
) -> Reduced:
    """`copy` is a scratch file among copies of what lies beside the original."""
    if not is_case_file(tree := ast.parse(text)):
        raise InputError(
            f"its model fails on {spec} ({first}), but not once it is captured as a graph. Write "
            "it as a case file, with `class Model` and `get_inputs()`, and reduce that"
        )
    executor.load(spec)
    executor.warm_up()

    def in_a_sandbox(
        text: str, work: Any, device: str = "", footprint: set[Touch] | None = None
    ) -> Any:
        def run(enter: Enter) -> Any:
            enter("eager")
            copy.write_text(text, encoding="utf-8")
            os.chdir(copy.parent)  # `forward` may write files too
            try:
                with Theirs(copy.parent).active():
                    return work(intake.read(copy, 0, device or spec.device).case, enter)
            except InputError as error:
                return Outcome("invalid", str(error))

        seconds = executor.limits.seconds + spec.target.start_up
        result = executor.run_confined(run, copy.parent, seconds, footprint=footprint)
        return outcome_of(result, executor.limits) if isinstance(result, Death) else result

    def failure(text: str, other: Spec | None = None) -> Outcome | None:
        on, footprint = other or spec, allowed if text == start else set[Touch]()
        outcome = in_a_sandbox(text, partial(_judge, on, Effort.FULL), on.device, footprint)
        if is_too_dear(outcome):
            outcome = in_a_sandbox(text, partial(_judge, on, Effort.COARSE), on.device, footprint)
        is_harmless = other or is_within(footprint, allowed)
        return outcome if first.is_same_failure(outcome) and is_harmless else None

    def repro(text: str, outcome: Outcome) -> Printed:
        main = in_a_sandbox(text, partial(_main, spec, outcome, "get_init_inputs" in text))
        head = "" if re.search(r"(?m)^import torch$", text) else "import torch\n"
        source = script_for(spec.device, f"{headed(head + text, title_of(outcome))}\n\n{main}")
        source = spec.with_stand_in(source)
        return _with_data(source, copy.parent, request.data_name)

    def where(text: str) -> str:
        ask = spec.target.suspects
        suspects = in_a_sandbox(text, lambda case, _: ask(spec.options, Subject(case)))
        names = (s.name for s in suspects if failure(text, targets.parse(s.spec).placed_like(spec)))
        return next(names, f"the {first.stage} stage")

    def passes(text: str) -> bool:
        return bool(in_a_sandbox(text, partial(_judge, spec, Effort.FULL)).verdict == "ok")

    def what_matters(text: str) -> list[str]:
        return [*about_the_place(met, spec), *needs(text, passes)]

    def run_repro(it: SourceSubject) -> tuple[bool, str]:
        status, output = run_afresh(it.repro, request.data_name, copy.parent, executor)
        return shows(it.outcome, status, output), output

    start, met, allowed = _without_main(text, tree), spec.place, set[Touch]()
    if met and spec.target.is_built_in and failure(start, spec.on_the_host()):
        start, spec = to_cpu(start), spec.on_the_host()
    first = failure(start) or first  # for its footprint, and the host's own numbers
    steps = failure, repro, partial(report_source, channel), run_repro, where, what_matters
    return triage_source(SourceSubject(start, first, spec, *steps), text, executor)


def _judge(spec: Spec, level: Effort, case: Case, enter: Enter) -> Outcome:
    effort.set(level)
    return judge(case, spec, enter)


def _without_main(text: str, tree: ast.Module) -> str:
    lines = text.split("\n")
    for node in reversed(tree.body):
        if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
            del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines).rstrip() + "\n"


def _main(spec: Spec, outcome: Outcome, takes_arguments: bool, case: Case, enter: Enter) -> str:
    if case.python:
        return python_repro.main_block(spec, outcome)
    recipe = spec.target.recipe(spec.options, Subject(case, printed=True))
    new = "Model(*get_init_inputs())" if takes_arguments else "Model()"
    check = case_check(case, recipe, outcome)
    return main_block(case, spec, outcome, recipe, check, f"seeded(lambda: {new})")


def _with_data(source: str, folder: Path, data_name: str) -> Printed:
    """A repro of ours reads its large tensors from a file, which goes with it."""
    if (named := _DATA.search(source)) and (path := folder / named[1]).is_file():
        data = path.read_bytes()
        if data.startswith(DATA_MARKER):
            return Printed(source.replace(named[0], f"with_name({string(data_name)})"), data)
    return Printed(source)
