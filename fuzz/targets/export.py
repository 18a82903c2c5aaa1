"""torch.export: the first stage of several targets, and a target of its own."""

from __future__ import annotations

import re

from fuzz.targets import cuda, patches
from fuzz.targets.target import (
    Code,
    Component,
    Job,
    Option,
    Options,
    Recipe,
    Subject,
    Suspect,
    Target,
    stage,
)

STAGE = "export"  # a failure in this stage is PyTorch's, whatever the target
IMPORTS = ("torch.export._trace",)
COMPONENTS = {STAGE: Component("torch.export, in PyTorch", "pytorch", "fails in torch.export")}
FRAMES = ("torch/_decomp", "torch/_refs", "torch/_meta", "torch/_prims", "torch/_export")
# Their private functions are checks that many ops share.
OP_CODE = (r"torch/(_decomp/decompositions|_refs/.*|_meta_registrations)\.py:[a-z]",)
# Export says so when it cannot trace through a value that depends on the data.
UNDECIDED = (
    r"GuardOnDataDependentSymNode"
    r"|Could not (guard on|extract specialized integer from) data-dependent"
)
UNSUPPORTED = (
    rf"{UNDECIDED}|DataDependentOutputException|DynamicOutputShapeException"
    r"|Cannot call \w+\(\) on tensor with symbolic sizes|UnsupportedOperatorException"
)
_GUARD = re.compile(r"Guard failed|Expected input at|Runtime assertion failed")
_VIOLATION = re.compile(r"Constraints violated|ConstraintViolationError")


def violates_constraint(error_text: str) -> bool:
    """Whether export refused to leave a dim open, which is its right."""
    return bool(_VIOLATION.search(error_text))


def admits(job: Job, binding: int) -> bool:
    """False if torch.export's guards say that a graph for the first sizes does not serve these.

    If export cannot trace the model, nothing is ruled out.
    """
    from corpus.device import placed

    try:
        with placed(job.case.device):
            if "exported" not in job.names:
                Recipe([], lines(Subject(job.case))[1:]).follow(job)
            job.names["exported"].module()(*job.case.inputs(binding))
    except Exception as error:
        said = f"{type(error).__name__} {error}"
        return not (violates_constraint(said) or _GUARD.search(said))
    return True


def lines(subject: Subject) -> list[str]:
    """A recipe's lines that make `exported`."""
    patches.keep_decomposition_tables()
    dynamic = ", dynamic_shapes=dynamic_shapes" if subject.case.dynamic_shapes is not None else ""
    return [stage(STAGE), f"exported = torch.export.export(model, tuple(get_inputs()){dynamic})"]


def suspects(decomposes: bool) -> list[Suspect]:
    alone = Suspect("export", COMPONENTS[STAGE].name, "pytorch")
    more = Suspect(
        "export,decompose=on", "PyTorch's decompositions", "pytorch", Code.DECOMPOSITIONS
    )
    return [alone, more] if decomposes else [alone]


def _recipe(options: Options, subject: Subject) -> Recipe:
    decompose = ".run_decompositions()" if options["decompose"] == "on" else ""
    return Recipe([], [*lines(subject), f"compiled = exported{decompose}.module()"])


TARGET = Target(
    name="export",
    help="torch.export alone: the exported graph, run in eager",
    stages=(STAGE, "run"),
    recipe=_recipe,
    imports=IMPORTS,
    options={"decompose": Option("run the default decompositions", ("off", "on")), **cuda.OPTION},
    vet=cuda.vet,
    unsupported=UNSUPPORTED,
    frames=FRAMES,
    op_code=OP_CODE,
    components=COMPONENTS,
    api="torch.export",
    entry_points=("torch.export:export",),
    project="pytorch",
    guards="before",
)
