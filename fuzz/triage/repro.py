"""Writes a repro script, and sees it fail in a fresh process."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from corpus.printer import Printed, print_case
from corpus.program import Program
from fuzz.host.files import write_atomically
from fuzz.oracle.refusals import require_space
from fuzz.oracle.verdict import Difference, Outcome
from fuzz.targets import Spec
from fuzz.targets.target import Script
from fuzz.triage.watchdog import EXITED, guard_for
from fuzz.workers.fresh import run_repro

_INPUTS = ("get_inputs()", "get_other_inputs()", "get_more_inputs()[0]")
_LEAVES = "from torch.utils._pytree import tree_leaves"
_CONFIRM_SECONDS = 300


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
    guard = guard_for(spec, outcome)
    if program.is_onnx:
        from fuzz.triage.onnx_repro import write_model_repro

        return write_model_repro(program, spec, outcome, title, data_name, guard)
    printed = print_case(program, doc=title, data_name=data_name)
    script = spec.target.script(spec.options, program)
    check = _check(program, script, outcome.difference, plain)
    lines = [
        f"# target: {' '.join(str(spec.shortened()).splitlines())}",
        *guard.imports,
        *script.imports,
        *[_LEAVES] * any("tree_leaves(" in line for line in check),
        "",
        *guard.before,
        "torch.set_grad_enabled(False)",
        "model = Model().eval()",
        *script.body,
        *([""] if script.body[-1].startswith(" ") else []),
        *check,
        *guard.after,
    ]
    main = "\n".join(f"    {line}".rstrip() for line in lines)
    source = f'{printed.source.rstrip()}\n\n\nif __name__ == "__main__":\n{main}\n'
    return Printed(source, printed.data)


def _check(
    program: Program, script: Script, difference: Difference | None, plain: bool
) -> list[str]:
    if difference is None:
        return [f"compiled(*{inputs})" for inputs in _INPUTS[: program.bindings]]
    inputs, at = _INPUTS[difference.binding], difference.index
    lines = [f"compiled(*{_INPUTS[0]})"] * bool(difference.binding)
    several, anything = len(program.outputs) > 1, script.returns == "anything"
    result = f"tree_leaves(compiled(*{inputs}))" if anything else f"compiled(*{inputs})"
    is_list = several or script.returns != "the same"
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
        shows = status != 0 and _shows(outcome, status, output)
        if not shows:  # is that only because its output found no room?
            require_space(output)
            write_atomically(folder / "room", bytes(1 << 16))
    return shows, output.replace(name + os.sep, "")[-3000:]


def _shows(outcome: Outcome, status: int, output: str) -> bool:
    if outcome.verdict == "mismatch":
        # The script's own check must be what failed, and not something on the way to it.
        last = output.rpartition('File "repro.py"')[2]
        return "AssertionError" in last and "assert" in "".join(last.splitlines()[:2])
    if outcome.verdict == "timeout":
        return "Timeout (" in output
    kind, _, cause, *_ = outcome.signature.split("|")
    if cause == "SystemExit" or cause.startswith("exit "):
        return EXITED in output and (kind == "death" or "Traceback" not in output)
    if kind == "crash":
        return cause in output
    if cause == "memory":
        return status < 0 or "memory" in output.lower() or "alloc" in output
    return status < 0
