"""Writes a repro script, and sees it fail in a fresh process."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from corpus.files import write_atomically
from corpus.printer import Printed, print_case
from corpus.program import Program
from fuzz.targets import Spec
from fuzz.targets.target import Script
from fuzz.verdict import Difference, Outcome
from fuzz.workers.fresh import run_repro

_INPUTS = ("get_inputs()", "get_other_inputs()", "get_more_inputs()[0]")
_CONFIRM_SECONDS = 300
_MEMORY_BYTES = 4 << 30


def hang_seconds(spec: Spec) -> int:
    """How long a repro waits. An outside compiler may spend a minute on its first compile."""
    return 120 if spec.target.extra else 15


def write_repro(
    program: Program, spec: Spec, outcome: Outcome, title: str, data_name: str
) -> Printed:
    """A case file that exits non-zero while the bug lives, and with 0 once it is fixed."""
    if program.is_onnx:
        from fuzz.triage.onnx_repro import write_model_repro

        return write_model_repro(program, spec, outcome, title, data_name, _guard(spec, outcome))
    printed = print_case(program, doc=title, data_name=data_name)
    script = spec.target.script(spec.options, program)
    guard_imports, guard = _guard(spec, outcome)
    lines = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *guard_imports,
        *script.imports,
        "",
        *guard,
        "torch.set_grad_enabled(False)",
        "model = Model().eval()",
        *script.body,
        *([""] if script.body[-1].startswith(" ") else []),
        *_check(program, script, outcome.difference),
    ]
    main = "\n".join(f"    {line}".rstrip() for line in lines)
    source = f'{printed.source.rstrip()}\n\n\nif __name__ == "__main__":\n{main}\n'
    return Printed(source, printed.data)


def _guard(spec: Spec, outcome: Outcome) -> tuple[list[str], list[str]]:
    """Lines that turn a hang, a runaway or a silent death into a failure that says where."""
    if outcome.verdict == "timeout":
        wait = f"faulthandler.dump_traceback_later({hang_seconds(spec)}, exit=True)"
        return ["import faulthandler"], [wait]
    if "|memory|" in outcome.signature:
        limit = f"resource.setrlimit(resource.RLIMIT_DATA, ({_MEMORY_BYTES >> 30} << 30,) * 2)"
        return ["import resource"], [limit]
    if outcome.signature.startswith("death|"):
        return ["import faulthandler"], ["faulthandler.enable()"]
    return [], []


def _check(program: Program, script: Script, difference: Difference | None) -> list[str]:
    if difference is None:
        return [f"compiled(*{inputs})" for inputs in _INPUTS[: program.bindings]]
    inputs, at = _INPUTS[difference.binding], difference.index
    lines = [f"compiled(*{_INPUTS[0]})"] * bool(difference.binding)
    several = len(program.outputs) > 1
    if difference.kind == "count":
        count = difference.expected
        returns = (
            "" if several or script.returns_list else " if isinstance(out, (tuple, list)) else 1"
        )
        return [
            f"out = compiled(*{inputs})",
            f"count = len(out){returns}",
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
        lines += [
            f"expected = model(*{inputs})" + f"[{at}]" * several,
            f"actual = compiled(*{inputs})" + f"[{at}]" * (several or script.returns_list),
        ]
    if difference.kind != "values":
        got, want = f"actual.{difference.kind}", f"expected.{difference.kind}"
        return [*lines, f'assert {got} == {want}, f"got {{{got}}}, expected {{{want}}}"']
    # Where one tolerance cannot serve all elements, only the one that is surely wrong is compared.
    element = "" if difference.whole else str(list(difference.position))
    options = f"rtol=0, atol={difference.tolerance:.2g}, equal_nan=True"
    return [*lines, f"torch.testing.assert_close(actual{element}, expected{element}, {options})"]


def fails_afresh(
    repro: Printed, data_name: str, spec: Spec, outcome: Outcome, heartbeat: Callable[[], None]
) -> tuple[bool, str]:
    """Whether the script fails in the way that it should, and the end of what it printed."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as name:
        folder = Path(name)
        write_atomically(folder / "repro.py", repro.source)
        if repro.data is not None:
            write_atomically(folder / data_name, repro.data)
        status, output = run_repro(folder, spec.target.imports, _CONFIRM_SECONDS, heartbeat)
    output = output.replace(name + os.sep, "")
    return status != 0 and _shows(outcome, status, output), output[-3000:]


def _shows(outcome: Outcome, status: int, output: str) -> bool:
    if outcome.verdict == "mismatch":
        # The script's own check must be what failed, and not something on the way to it.
        last = output.rpartition('File "repro.py"')[2]
        return "AssertionError" in last and "assert" in "".join(last.splitlines()[:2])
    if outcome.verdict == "timeout":
        return "Timeout (" in output
    kind, _, cause, *_ = outcome.signature.split("|")
    if kind == "crash":
        return cause in output
    if cause == "memory":
        return status < 0 or "memory" in output.lower() or "alloc" in output
    return status < 0 or cause == f"exit {status}"
