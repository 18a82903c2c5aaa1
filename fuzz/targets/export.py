"""torch.export: the first stage of several targets, and a target of its own."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from fuzz.targets import shortcuts
from fuzz.targets.target import Job, Option, Options, Script, Suspect, Target

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from corpus.case import Case
    from corpus.program import Program

STAGE = "export"  # a failure in this stage is PyTorch's, whatever the target
IMPORTS = ("torch.export._trace",)
CULPRITS = {STAGE: ("torch.export, in PyTorch", "pytorch")}
FRAMES = ("torch/_decomp", "torch/_refs", "torch/_meta", "torch/_prims", "torch/_export")
# Export says so when it cannot trace through a value that depends on the data.
UNSUPPORTED = (
    r"GuardOnDataDependentSymNode|DataDependentOutputException|DynamicOutputShapeException"
    r"|Could not (guard on|extract specialized integer from) data-dependent"
    r"|Cannot call \w+\(\) on tensor with symbolic sizes|UnsupportedOperatorException"
)
_VIOLATION = re.compile(r"Constraints violated|ConstraintViolationError")


@lru_cache(maxsize=1)
def exported(case: Case) -> ExportedProgram:
    import torch

    shortcuts.keep_decomposition_tables()
    return torch.export.export(case.module, case.inputs(), dynamic_shapes=case.dynamic_shapes)


def violates_constraint(error_text: str) -> bool:
    """Whether export refused to leave a dim open, which is its right."""
    return bool(_VIOLATION.search(error_text))


def admits(case: Case, binding: int) -> bool:
    """Whether a graph exported at the first sizes is meant to serve this binding's too."""
    try:
        exported(case).module()(*case.inputs(binding))
    except Exception:
        return False
    return True


def export_line(program: Program) -> str:
    dynamic = ", dynamic_shapes=dynamic_shapes" if program.is_dynamic else ""
    return f"exported = torch.export.export(model, tuple(get_inputs()){dynamic})"


def suspects(decomposes: bool) -> list[Suspect]:
    return [
        Suspect("export", *CULPRITS[STAGE]),
        *[Suspect("export,decompose=on", "PyTorch's decompositions", "pytorch")] * decomposes,
    ]


def _compile(job: Job) -> Callable[..., Any]:
    job.enter(STAGE)
    graph = exported(job.case)
    return (graph.run_decompositions() if job.options["decompose"] == "on" else graph).module()


def _script(options: Options, program: Program) -> Script:
    decompose = ".run_decompositions()" if options["decompose"] == "on" else ""
    return Script([], [export_line(program), f"compiled = exported{decompose}.module()"])


TARGET = Target(
    name="export",
    help="torch.export alone: the exported graph, run in eager",
    stages=(STAGE, "run"),
    compile=_compile,
    script=_script,
    imports=IMPORTS,
    options={"decompose": Option("run the default decompositions", ("off", "on"))},
    unsupported=UNSUPPORTED,
    frames=FRAMES,
    culprits=CULPRITS,
    project="pytorch",
    guards="before",
)
