"""Apache TVM's Relax, through its importer for exported programs or for ONNX."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fuzz.targets import export, onnx_export, tvm_remote
from fuzz.targets.target import Job, Option, Options, Script, Suspect, Target

if TYPE_CHECKING:
    from corpus.program import Program

# What each word of `pipeline=` runs, in `relax.transform`. Binding comes first wherever it stands.
_PASSES = {
    "bind": (),
    "fold": ("FoldConstant",),
    "cse": ("EliminateCommonSubexpr",),
    "matmuls": ("CombineParallelMatmul",),
    "fuse": ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"),
}
_ALL = "+".join(_PASSES)


def _words(options: Options) -> list[str]:
    return [word for word in options["pipeline"].split("+") if word in _PASSES]


def _import(job: Job) -> tuple[Any, list[int] | None]:
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    bind, fed = "bind" in _words(job.options), None
    if job.options["frontend"] == "onnx":
        from tvm.relax.frontend.onnx import from_onnx

        model, fed = onnx_export.to_onnx(job)
        job.enter("import")
        module = from_onnx(model, keep_params_in_input=bind)
    else:
        job.enter(export.STAGE)
        graph = export.exported(job.case)
        if job.options["decompose"] == "on":
            graph = graph.run_decompositions()
        job.enter("import")
        module = from_exported_program(graph, keep_params_as_input=bind, run_ep_decomposition=False)
    if bind:
        job.enter("optimise")
        module, weights = relax.frontend.detach_params(module)
        values = weights.get("main", [])
        named = zip(list(module["main"].params)[::-1], values[::-1], strict=False)
        module = relax.transform.BindParams("main", dict(named))(module)
    return module, fed


def _compile(job: Job) -> Callable[..., Any]:
    import torch
    import tvm
    from tvm import relax

    from corpus.program.eager import tensors_in

    module, fed = _import(job)
    job.enter("optimise")
    if job.options["pipeline"] == "zero":
        module = relax.get_pipeline("zero")(module)
    for name in (name for word in _words(job.options) for name in _PASSES[word]):
        module = getattr(relax.transform, name)()(module)
    job.enter("build")
    executable = tvm.compile(module, target="llvm")

    def feed(inputs: Any) -> list[torch.Tensor]:
        tensors = tensors_in(inputs)
        return tensors if fed is None else [tensors[at] for at in fed]

    if server := job.options.get("rpc"):
        remote = tvm_remote.remote_function(executable, server)
        return lambda *inputs: [*map(torch.from_numpy, remote(*(t.numpy() for t in feed(inputs))))]
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]

    def to_tvm(tensor: torch.Tensor) -> Any:
        if tensor.numel():
            return tvm.runtime.from_dlpack(tensor.clone(memory_format=torch.contiguous_format))
        # An empty tensor's strides fail TVM's check of a DLPack capsule.
        return tvm.runtime.empty(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."))

    def from_tvm(value: Any) -> Any:
        if isinstance(value, tvm.runtime.Tensor):
            return torch.from_dlpack(value)
        if isinstance(value, tvm.runtime.ShapeTuple):
            return torch.tensor(list(value), dtype=torch.int64)
        if job.options["frontend"] == "onnx" and isinstance(value, int | float):
            return torch.tensor(value)  # the importer keeps a size that is a scalar as a number
        return [from_tvm(each) for each in value] if hasattr(value, "__len__") else value

    return lambda *inputs: from_tvm(main(*map(to_tvm, feed(inputs))))


def pass_lines(options: Options) -> list[str]:
    """A repro's lines between the import of `mod` and its build."""
    body = []
    if "bind" in _words(options):
        body += [
            "mod, weights = relax.frontend.detach_params(mod)",
            'named = zip(list(mod["main"].params)[::-1], weights.get("main", [])[::-1])',
            'mod = relax.transform.BindParams("main", dict(named))(mod)',
        ]
    if options["pipeline"] == "zero":
        body.append('mod = relax.get_pipeline("zero")(mod)')
    body += [f"mod = relax.transform.{n}()(mod)" for word in _words(options) for n in _PASSES[word]]
    return body


def _script(options: Options, program: Program) -> Script:
    bind, fed = "bind" in _words(options), "inputs"
    if options["frontend"] == "onnx":
        imports, body = onnx_export.onnx_lines(options, program)
        importer = "from tvm.relax.frontend.onnx import from_onnx"
        body.append(f"mod = from_onnx(proto{', keep_params_in_input=True' * bind})")
        fed = onnx_export.fed_inputs(options)
    else:
        imports, importer = [], "from tvm.relax.frontend.torch import from_exported_program"
        flags = ", keep_params_as_input=True" * bind
        flags += ", run_ep_decomposition=False" * (options["decompose"] == "off")
        body = [export.export_line(program), f"mod = from_exported_program(exported{flags})"]
    body += pass_lines(options)
    convert = "tvm.runtime.tensor(t.numpy())"
    if any("bfloat16" in str(each.value().dtype) for each in program.arguments):
        convert = "tvm.runtime.from_dlpack(t.clone(memory_format=torch.contiguous_format))"
    outputs = "out"
    if options["frontend"] == "onnx" and len(program.outputs) == 1:
        outputs = "[out]"
    imports += ["import tvm", "from tvm import relax", importer]
    if server := options.get("rpc"):
        body += tvm_remote.script_lines(server, fed, outputs)
        return Script(["import tempfile", *imports, "from tvm import rpc"], body, "a list")
    body += [
        'vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())',
        "",
        "def compiled(*inputs):",
        f'    out = vm["main"](*[{convert} for t in {fed}])',
        f"    return [torch.from_dlpack(t) for t in {outputs}]",
    ]
    return Script(imports, body, "a list")


def _suspects(options: Options) -> list[Suspect]:
    if options["frontend"] == "onnx":
        same = f"tvm,frontend=onnx,exporter={options['exporter']}"
        reference = f"onnxruntime,exporter={options['exporter']},engine=reference"
        found = [Suspect(reference, *onnx_export.CULPRITS[onnx_export.STAGE])]
    else:
        same = f"tvm,decompose={options['decompose']}"
        found = export.suspects(decomposes=options["decompose"] == "on")
    found.append(Suspect(same, "TVM's importer or its default build: no optimising pass is needed"))
    words = ["fold", "fuse"] if options["pipeline"] == "zero" else _words(options)
    for count, word in enumerate(words, 1):
        passes = ", ".join(_PASSES[word]) or "BindParams"
        found.append(Suspect(f"{same},pipeline={'+'.join(words[:count])}", f"TVM's {passes}"))
    return found


TARGET = Target(
    name="tvm",
    help="Apache TVM (Relax) with its LLVM back end",
    stages=(export.STAGE, "import", "optimise", "build", "run"),
    compile=_compile,
    script=_script,
    imports=(*export.IMPORTS, "tvm.relax.frontend.torch"),
    packages=("apache-tvm", "torch"),
    extra="tvm",
    project="tvm",
    options={
        "frontend": Option(
            "which importer", ("torch", "onnx"), ("torch",) * 4 + ("onnx",), gates_ops=True
        ),
        "decompose": Option(
            "run PyTorch's decompositions before the import",
            ("on", "off"),
            gates_ops=True,
            quick="off",
            only_with=("frontend", "torch"),
        ),
        "exporter": replace(onnx_export.EXPORTER, only_with=("frontend", "onnx")),
        "rpc": Option("HOST:PORT of an RPC server to run on"),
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
    frames=("relax/frontend", "legalize_ops", "tvm/topi", *onnx_export.FRAMES, *export.FRAMES),
    culprits={**onnx_export.CULPRITS, "import": ("TVM's importer", "")},
    suspects=_suspects,
    writes_inputs=False,
    guards="before",
)
