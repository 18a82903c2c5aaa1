"""ONNX Runtime's CPU provider, behind one of PyTorch's ONNX exporters."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fuzz.targets import export, onnx_export
from fuzz.targets.target import Job, Option, Options, Script, Suspect, Target

if TYPE_CHECKING:
    from corpus.program import Program


def _no_telemetry() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def _compile(job: Job) -> Callable[..., Any]:
    _no_telemetry()
    import onnxruntime as ort
    import torch

    from corpus.program.eager import tensors_in

    model, fed = onnx_export.to_onnx(job)
    job.enter("build")
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.log_severity_level = 4
    if job.options["optimise"] != "all":
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
    if any("bfloat16" in each.type for each in (*session.get_inputs(), *session.get_outputs())):
        raise NotImplementedError("bfloat16 inputs and outputs, which NumPy cannot hold")

    def run(*inputs: Any) -> list[torch.Tensor]:
        tensors = tensors_in(inputs)
        pairs = zip(session.get_inputs(), fed, strict=True)
        feed = {each.name: tensors[at].contiguous().numpy() for each, at in pairs}
        return [torch.from_numpy(each) for each in session.run(None, feed)]

    return run


def _script(options: Options, program: Program) -> Script:
    imports, body = onnx_export.onnx_lines(options, program)
    settings = ""
    if options["optimise"] != "all":
        settings = ", settings"
        body += [
            "settings = ort.SessionOptions()",
            "settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL",
        ]
    body += [
        f"session = ort.InferenceSession(proto.SerializeToString(){settings})",
        "",
        "def compiled(*inputs):",
        f"    pairs = zip(session.get_inputs(), {onnx_export.fed_inputs(options)})",
        "    feed = {i.name: t.contiguous().numpy() for i, t in pairs}",
        "    return [torch.from_numpy(out) for out in session.run(None, feed)]",
    ]
    telemetry = ["import os", 'os.environ["ORT_DISABLE_TELEMETRY"] = "1"']
    return Script([*imports, *telemetry, "import onnxruntime as ort"], body, "a list")


def _suspects(options: Options) -> list[Suspect]:
    same = f"onnxruntime,exporter={options['exporter']}"
    return [
        *(export.suspects(decomposes=False) if options["exporter"] == "dynamo" else []),
        Suspect(f"{same},optimise=none,engine=reference", *onnx_export.CULPRITS[onnx_export.STAGE]),
        Suspect(f"{same},optimise=none", "the exporter or a kernel: no optimiser is needed"),
        Suspect(f"{same},optimise=exporter", *onnx_export.CULPRITS[onnx_export.OPTIMISE_STAGE]),
        Suspect(f"{same},optimise=all", "ONNX Runtime's graph optimiser"),
    ]


def _compile_any(job: Job) -> Callable[..., Any]:
    return _reference(job) if job.options["engine"] == "reference" else _compile(job)


def _reference(job: Job) -> Callable[..., Any]:
    """ONNX's own evaluator in place of the runtime: if it is wrong too, the model is."""
    import numpy
    import torch
    from onnx.reference import ReferenceEvaluator

    from corpus.program.eager import tensors_in

    model, fed = onnx_export.to_onnx(job)
    job.enter("reference")
    evaluator = ReferenceEvaluator(model)

    def run(*inputs: Any) -> list[torch.Tensor]:
        tensors = tensors_in(inputs)
        pairs = zip(model.graph.input, fed, strict=True)
        feed = {each.name: tensors[at].contiguous().numpy() for each, at in pairs}
        return [torch.from_numpy(numpy.array(each)) for each in evaluator.run(None, feed)]

    return run


TARGET = Target(
    name="onnxruntime",
    help="ONNX Runtime on the CPU, through PyTorch's ONNX exporter",
    stages=(export.STAGE, onnx_export.STAGE, onnx_export.OPTIMISE_STAGE, "build", "run"),
    compile=_compile_any,
    script=_script,
    imports=(
        *export.IMPORTS,
        "torch.onnx",
        "onnxscript.function_libs.torch_lib.ops",
        "onnxruntime",
    ),
    set_up=_no_telemetry,
    packages=("onnxruntime", "onnx", "onnxscript", "torch"),
    extra="onnxruntime",
    project="onnxruntime",
    options={
        "exporter": onnx_export.EXPORTER,
        "optimise": Option("which optimisers run", ("all", "exporter", "none"), ()),
        "engine": Option(
            "reference: ONNX's evaluator, for diagnosis", ("runtime", "reference"), ()
        ),
    },
    unsupported=(
        rf"{export.UNSUPPORTED}|{onnx_export.UNSUPPORTED}|NOT_IMPLEMENTED"
        r"|Could not find an implementation|[Uu]nsupported (data |input |tensor )?type"
        r"|[Oo]nly supports?|not supported|[Nn]ot implemented"
        r"|only \*guarantees\* support|Unsupported model IR|ai\.onnx\S+ is not a registered"
    ),
    frames=(*onnx_export.FRAMES, *export.FRAMES),
    culprits=onnx_export.CULPRITS,
    suspects=_suspects,
    writes_inputs=False,
    guards="before",
)
