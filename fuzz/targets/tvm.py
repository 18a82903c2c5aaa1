"""Apache TVM's Relax, through its importer for exported programs or for ONNX."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from fuzz.targets import arrays, export, onnx_export, tvm_remote
from fuzz.targets.target import (
    ANY_PASS,
    Code,
    Component,
    Option,
    Options,
    Recipe,
    Subject,
    Suspect,
    Target,
    stage,
)

# What each word of `pipeline=` runs, in `relax.transform`. Binding comes first wherever it stands.
_PASSES = {
    "bind": (),
    "fold": ("FoldConstant",),
    "cse": ("EliminateCommonSubexpr",),
    "matmuls": ("CombineParallelMatmul",),
    "fuse": ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"),
}
_ALL = "+".join(_PASSES)
_OP_CODE = (
    r"relax/frontend/onnx/onnx_frontend\.py:(?!ONNXGraphImporter|OnnxOpConverter)[A-Z]",
    r"_translator\.py:\w+\._(?!translate_fx_graph|check_unsupported|convert_data_type|retrieve)",
    r"legalize_ops/(?!common)|tvm/topi/(?!utils|tag)",
)
# The usual repro does without NumPy.
_BRIEFLY = (
    'vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())',
    "",
    "def compiled(*inputs):",
    '    out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])',
    "    return [torch.from_dlpack(t) for t in out]",
)


def _words(options: Options) -> list[str]:
    return [word for word in options["pipeline"].split("+") if word in _PASSES]


def _built(options: Options, subject: Subject, importer: str, importing: list[str]) -> Recipe:
    """From the lines that make `mod`, on to `run`."""
    imports = ["import tvm", "from tvm import relax", f"from tvm.relax.frontend.{importer}"]
    lines = [*importing, stage("optimise")]
    if "bind" in _words(options):
        lines += [
            "mod, weights = relax.frontend.detach_params(mod)",
            'named = zip(list(mod["main"].params)[::-1], weights.get("main", [])[::-1])',
            'mod = relax.transform.BindParams("main", dict(named))(mod)',
        ]
    lines += ['mod = relax.get_pipeline("zero")(mod)'] if options["pipeline"] == "zero" else []
    lines += [f"mod = relax.transform.{n}()(mod)" for w in _words(options) for n in _PASSES[w]]
    if subject.printed and "torch" in importer and not (subject.bfloat16 or options.get("rpc")):
        return Recipe(imports, [*lines, *_BRIEFLY], "a list")
    lines += [stage("build"), *tvm_remote.building(options)]
    if options.get("rpc"):
        remote = tvm_remote.recipe(options, subject)
        return Recipe([*imports, *remote.imports], [*lines, *remote.lines])
    lines += [
        "vm = relax.VirtualMachine(built, tvm.cpu())",
        "",
        "def run(*arrays):",
        '    out = vm["main"](*map(tvm.runtime.tensor, arrays))',
        "    outs = out if isinstance(out, tvm.ir.Array) else [out]",
        '    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]',
    ]
    return Recipe(["import numpy as np", *imports], lines)


def _reader(options: Options, subject: Subject, model: str) -> Recipe:
    flag = ", keep_params_in_input=True" if "bind" in _words(options) else ""
    lines = [stage("import"), f"mod = from_onnx({model}{flag})"]
    return _built(options, subject, "onnx import from_onnx", lines)


def _recipe(options: Options, subject: Subject) -> Recipe:
    if options["frontend"] == "onnx":
        return onnx_export.read_by(partial(_reader, options, subject), options, subject)
    lines, graph = export.lines(subject), "exported"
    if options["decompose"] == "on" and not subject.printed:
        # As the importer would, but a failure here is PyTorch's.
        lines, graph = [*lines, "graph = exported.run_decompositions()"], "graph"
    flags = ", keep_params_as_input=True" if "bind" in _words(options) else ""
    flags += (
        ", run_ep_decomposition=False" if options["decompose"] == "off" or graph == "graph" else ""
    )
    lines += [stage("import"), f"mod = from_exported_program({graph}{flags})"]
    built = _built(options, subject, "torch import from_exported_program", lines)
    if built.returns == "a list":
        return built
    imports, last = arrays.bridge(subject.bfloat16, False) if subject.printed else ([], [])
    return Recipe([*imports, *built.imports], [*built.lines, *last], "a list")


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    if options["frontend"] == "onnx":
        same = f"tvm,frontend=onnx,exporter={options['exporter']}"
        found = onnx_export.suspects(options, subject)
    else:
        same = f"tvm,decompose={options['decompose']}"
        found = export.suspects(decomposes=options["decompose"] == "on")
    plain = "TVM's importer or its default build: no optimising pass is needed"
    found.append(Suspect(same, tvm_remote.blame(options) or plain))
    words = ["fold", "fuse"] if options["pipeline"] == "zero" else _words(options)
    for count, word in enumerate(words, 1):
        passes = ", ".join(_PASSES[word]) or "BindParams"
        found.append(Suspect(f"{same},pipeline={'+'.join(words[:count])}", f"TVM's {passes}"))
    return found


TARGET = Target(
    name="tvm",
    help="Apache TVM (Relax) with its LLVM back end",
    stages=(export.STAGE, "import", "optimise", "build", "run"),
    recipe=_recipe,
    reads={"aten": {}, "onnx": {"frontend": "onnx"}},
    imports=(*export.IMPORTS, "tvm.relax.frontend.torch"),
    packages=("apache-tvm", "torch"),
    extra="tvm",
    vet=tvm_remote.vet,
    project="tvm",
    start_up=180,
    gives_opinions=True,
    options={
        "frontend": Option(
            "which importer", ("torch", "onnx"), ("torch",) * 4 + ("onnx",), gates_ops=True
        ),
        "decompose": Option(
            "run PyTorch's decompositions before the import",
            ("on", "off"),
            gates_ops=True,
            quick=("off",),
            only_with=("frontend", "torch"),
        ),
        "exporter": replace(onnx_export.EXPORTER, only_with=("frontend", "onnx")),
        **tvm_remote.OPTIONS,
        "pipeline": Option(
            "passes before the build",
            ("default", "zero"),
            ("default", "default", "zero", _ALL),
            tuple(_PASSES),
        ),
    },
    unsupported=(
        rf"{export.UNSUPPORTED}|{onnx_export.UNSUPPORTED}|OpNotImplemented|[Uu]nsupported"
        r"|[Nn]ot (yet |currently )?(supported|implemented)|(does not|doesn't|[Dd]o not) support"
        r"|[Oo]nly (\w+ )?supports?|[Oo]nly .{0,60} supported|expects \dD or \dD inputs"
    ),
    unsupported_in_run=(
        r"Unsupported \w+ dtype"  # sorting is left to a library, which looks at dtypes as it runs
        r"|RPCError.*Cannot find function tvm\.contrib\."  # the server was built without it
    ),
    frames=("relax/frontend", "legalize_ops", "tvm/topi", *onnx_export.FRAMES, *export.FRAMES),
    measured=(
        "tvm/relax/frontend/torch/base_fx_graph_translator.py",
        "tvm/relax/frontend/onnx/onnx_frontend.py",
        ANY_PASS,
    ),
    op_code=(*_OP_CODE, *onnx_export.OP_CODE),
    code=Code.TVM,
    api="tvm",
    entry_points=(
        *(f"tvm:{name}" for name in ("compile", "build", "ir.transform.Pass.__call__")),
        *(f"tvm.relax:{name}" for name in ("build", "VirtualMachine.__init__")),
        *(f"tvm.relax.frontend.torch:{name}" for name in ("from_exported_program", "from_fx")),
        "tvm.tirx:build",
    ),
    components={**onnx_export.COMPONENTS, "import": Component("TVM's importer")},
    suspects=_suspects,
    writes_inputs=False,
    guards="before",
)
