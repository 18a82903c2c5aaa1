"""IREE's LLVM back end for the CPU, behind Turbine's importer for exported programs."""

from __future__ import annotations

from corpus.program.dtypes import DTYPES
from fuzz.targets import arrays, export
from fuzz.targets.target import Component, Option, Options, Recipe, Subject, Suspect, Target, stage

_IMPORTS = ("from iree import compiler, runtime", "from iree.turbine import aot")
_NO_BFLOAT16 = (
    'if "bf16" in text.partition("func.func @main")[2].partition("\\n")[0]:',
    '    raise NotImplementedError("bfloat16 inputs and outputs, which NumPy cannot hold")',
)


def _recipe(options: Options, subject: Subject) -> Recipe:
    flags = [
        f"--iree-llvmcpu-target-cpu={options['cpu']}",
        "--iree-input-demote-f64-to-f32=false",
        *([f"--iree-opt-level=O{options['opt']}"] if options["opt"] != "0" else []),
        *(["--mlir-disable-threading"] if not subject.printed else []),
    ]
    lines = [
        *export.lines(subject),
        "graph = exported.run_decompositions(aot.current_aot_decompositions())",
        stage("import"),
        "text = str(aot.export(graph).mlir_module)",
        *_NO_BFLOAT16 * (not subject.printed),
        stage("build"),
        f"flags = {flags}".replace("'", '"'),
        'built = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)',
        'config = runtime.Config("local-sync")',
        "nodes = {node.name: node for node in graph.graph.nodes}",
        'dtypes = [nodes[name].meta["val"].dtype for name in graph.graph_signature.user_outputs]',
        "",
        "def run(*arrays):",
        "    module = runtime.VmModule.copy_buffer(config.vm_instance, built)",
        "    out = runtime.load_vm_module(module, config).main(*arrays)",
        "    outs = [a.to_host().copy() for a in (out if isinstance(out, tuple) else [out])]",
        "    # IREE's integers have no sign.",
        '    return [a.view("uint8") if d == torch.uint8 else a for a, d in zip(outs, dtypes)]',
    ]
    imports, last = arrays.bridge(subject.bfloat16, False) if subject.printed else ([], [])
    return Recipe([*imports, *_IMPORTS], [*lines, *last], "a list")


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    return [
        *export.suspects(decomposes=True),
        Suspect(
            "iree,cpu=generic", "IREE's lowering of the torch dialect, or its default pipeline"
        ),
        Suspect("iree", "IREE's code for this processor's vector instructions"),
        Suspect(f"iree,opt={options['opt']}", f"IREE's optimisations at O{options['opt']}"),
    ]


TARGET = Target(
    name="iree",
    help="IREE with its LLVM back end for the CPU, through Turbine",
    stages=(export.STAGE, "import", "build", "run"),
    recipe=_recipe,
    imports=(*export.IMPORTS, "iree.turbine.aot", "iree.compiler", "iree.runtime"),
    packages=("iree-base-compiler", "iree-base-runtime", "iree-turbine", "torch"),
    lockstep=("iree-base-runtime",),
    extra="iree",
    project="iree",
    start_up=180,
    options={
        "opt": Option("IREE's level", ("0", "1", "2", "3"), ("0", "0", "2", "3")),
        "cpu": Option("the processor to build for", ("host", "generic"), ()),
    },
    unsupported=(
        rf"{export.UNSUPPORTED}|failed to legalize operation|[Uu]nsupported|[Uu]nimplemented"
        r"|[Nn]ot (yet |currently )?(supported|implemented)|[Oo]nly (\w+ )?support"
    ),
    frames=("iree/turbine", "iree/compiler/extras", *export.FRAMES),
    op_code=export.OP_CODE,
    components={**export.COMPONENTS, "import": Component("IREE's importer for PyTorch")},
    suspects=_suspects,
    api="iree",
    entry_points=(
        *(f"iree.compiler.tools.core:invoke_{name}" for name in ("immediate", "pipeline")),
        "iree.compiler.api:Invocation.execute",
        "iree.runtime:FunctionInvoker.__call__",
    ),
    dtypes=tuple(name for name in DTYPES if name != "bfloat16"),
    writes_inputs=False,
    guards="before",
)
