"""Export to ONNX, for the targets that read it."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from fuzz.targets import export, shortcuts
from fuzz.targets.target import Job, Option, Options

if TYPE_CHECKING:
    from corpus.program import Program

STAGE = "onnx-export"  # PyTorch's exporter, so no fault of the compiler that reads its model
OPTIMISE_STAGE = "onnx-optimise"
CULPRITS = {
    **export.CULPRITS,
    STAGE: ("PyTorch's ONNX exporter", "pytorch"),
    OPTIMISE_STAGE: ("the optimiser of PyTorch's ONNX exporter", "pytorch"),
}
FRAMES = ("onnxscript/function_libs", "onnxscript/optimizer", "onnxscript/rewriter", "torch/onnx")
UNSUPPORTED = (
    r"No ONNX function found|UnsupportedOperatorError|Unsupported: "
    r"|ONNX (export )?does (not|NOT) support|is not (currently |yet )?(supported|implemented)"
    r"|[Oo]nly .{0,60} (is|are) supported|ONNX export failed on|embedding_bag with padding_idx"
    r"|Type 'tensor\(\w+\)' of input parameter .{0,200} is invalid|has unsupported type"
)
EXPORTER = Option(
    "which of PyTorch's ONNX exporters",
    ("dynamo", "torchscript"),
    ("dynamo",) * 7 + ("torchscript",),
    gates_ops=True,
)
_LEGACY_OPSET = 20


def to_onnx(job: Job) -> tuple[Any, list[int]]:
    """The model, and for each of its inputs the position of the case's tensor that feeds it."""
    import onnx
    import torch

    if job.case.onnx is not None:
        return job.case.onnx, list(range(len(job.case.bindings[0])))
    if job.options["exporter"] == "dynamo":
        job.enter(export.STAGE)
        graph = export.exported(job.case)
        job.enter(STAGE)
        shortcuts.keep_onnx_registry()
        result = torch.onnx.export(graph, optimize=False, verbose=False)
        assert result is not None
        if job.options.get("optimise") != "none":
            job.enter(OPTIMISE_STAGE)
            result.optimize()
        return result.model_proto, list(range(len(result.model.graph.inputs)))
    job.enter(STAGE)
    inputs, file = job.case.inputs(), io.BytesIO()
    names = [f"x{at}" for at in range(len(inputs))]
    torch.onnx.export(
        job.case.module,
        inputs,
        file,  # type: ignore[arg-type]
        input_names=names,
        dynamic_axes=_dynamic_axes(job.case.dynamic_shapes),
        opset_version=_LEGACY_OPSET,
        do_constant_folding=job.options.get("optimise") != "none",
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    # This exporter drops inputs that it has no use for, and renames those that are written to.
    return model, [int(each.name[1:].partition(".")[0]) for each in model.graph.input]


def _dynamic_axes(dynamic_shapes: Any) -> dict[str, list[int]]:
    per_input = dynamic_shapes.values() if isinstance(dynamic_shapes, dict) else dynamic_shapes
    axes = {}
    for at, dims in enumerate(per_input or ()):
        pairs = dims.items() if isinstance(dims, dict) else enumerate(dims or ())
        if dynamic := [
            dim for dim, size in pairs if size is not None and not isinstance(size, int)
        ]:
            axes[f"x{at}"] = dynamic
    return axes


def onnx_lines(options: Options, program: Program) -> tuple[list[str], list[str]]:
    """A repro's imports, and its lines that make `proto` as `to_onnx` does."""
    plain = options.get("optimise") == "none"
    if options["exporter"] == "dynamo":
        call = f"torch.onnx.export(exported, {'optimize=False, ' * plain}verbose=False)"
        return [], [export.export_line(program), f"proto = {call}.model_proto"]
    names = [f"x{at}" for at in range(len(program.arguments))]
    axes = _dynamic_axes([dict.fromkeys(each.dynamic, "n") for each in program.arguments])
    extras = f"dynamic_axes={axes}, " * bool(axes) + "do_constant_folding=False, " * plain
    lines = [
        "file = io.BytesIO()",
        f"torch.onnx.export(model, tuple(get_inputs()), file, input_names={names},",
        f"                  {extras}opset_version={_LEGACY_OPSET}, dynamo=False)",
        "proto = onnx.load_from_string(file.getvalue())",
    ]
    return ["import io", "import onnx"], [line.replace("'", '"') for line in lines]


def fed_inputs(options: Options) -> str:
    """A repro's expression for the tensors among `inputs` that `proto` takes."""
    if options["exporter"] == "dynamo":
        return "inputs"
    return '[inputs[int(i.name[1:].split(".")[0])] for i in proto.graph.input]'
