"""AOTInductor: an exported program built ahead of time into a shared library."""

from __future__ import annotations

from fuzz.targets import cuda, dynamo, export
from fuzz.targets.target import Options, Recipe, Subject, Suspect, Target, stage

_NO_BUFFER_WRITES = (
    "if exported.run_decompositions({}).graph_signature.buffers_to_mutate:",
    '    raise NotImplementedError("a write to a buffer, of which the package has its own copy")',
)


def _recipe(options: Options, subject: Subject) -> Recipe:
    has_buffers = bool([*subject.case.module.buffers()])
    settings = {key: value for _, key, value in cuda.settings(options, subject)}
    more = f", inductor_configs={settings}".replace("'", '"') * bool(settings)
    lines = [
        *export.lines(subject),
        *_NO_BUFFER_WRITES * (has_buffers and not subject.printed),
        stage("build"),
        "with tempfile.TemporaryDirectory() as folder:",
        '    path = folder + "/model.pt2"',
        f"    torch._inductor.aoti_compile_and_package(exported, package_path=path{more})",
        "    compiled = torch._inductor.aoti_load_package(path)",
    ]
    return Recipe(["import tempfile", "import torch._inductor"], lines)


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    return [
        *export.suspects(decomposes=True),
        Suspect("inductor", "Inductor's passes, lowering or code generation"),
        Suspect("aotinductor", "AOTInductor's C++ wrapper or runtime: torch.compile is right"),
        *(
            [Suspect("aotinductor,autotune=on", "AOTInductor's autotuning")]
            if options["autotune"] == "on"
            else []
        ),
    ]


TARGET = Target(
    name="aotinductor",
    help="Inductor ahead of time; a program takes over ten seconds, so for check and reduce",
    stages=(export.STAGE, "build", "run"),
    recipe=_recipe,
    imports=(*export.IMPORTS, *dynamo.INDUCTOR.imports),
    set_up=dynamo.INDUCTOR.set_up,
    extra="aotinductor",
    project="pytorch",
    start_up=300,
    options={**cuda.OPTION, **cuda.AUTOTUNE},
    vet=cuda.vet,
    unsupported=dynamo.INDUCTOR.unsupported,
    never_refuses_in=("build",),
    frames=dynamo.INDUCTOR.frames,
    op_code=dynamo.INDUCTOR.op_code,
    components=export.COMPONENTS,
    suspects=_suspects,
    guards="before",
)
