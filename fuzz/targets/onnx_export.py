"""Export to ONNX, for the targets that read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fuzz.targets import arrays, export, patches
from fuzz.targets.target import (
    NOTHING,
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

# PyTorch's, so no fault of the compiler that reads the model.
STAGE, OPTIMISE_STAGE, CHECK_STAGE = STAGES = "onnx-export", "onnx-optimise", "onnx-check"
_EXPORTER, _OPTIMISER = "PyTorch's ONNX exporter", "the optimiser of PyTorch's ONNX exporter"
COMPONENTS = {
    **export.COMPONENTS,
    STAGE: Component(_EXPORTER, "pytorch", f"fails in {_EXPORTER}", Code.TRANSLATIONS),
    OPTIMISE_STAGE: Component(
        _OPTIMISER, "pytorch", "fails in the ONNX exporter's optimiser", Code.REWRITES
    ),
    CHECK_STAGE: Component(
        _EXPORTER, "pytorch", "is exported as an invalid ONNX model", Code.TRANSLATIONS
    ),
}
IMPORTS = (*export.IMPORTS, "torch.onnx", "onnxscript.function_libs.torch_lib.ops")
FRAMES = ("onnxscript/function_libs", "onnxscript/optimizer", "onnxscript/rewriter", "torch/onnx")
TRANSLATIONS = ("torch_lib/ops/", "/_torchlib/ops/", "/symbolic_opset")  # of one op each
REWRITES = ("onnxscript/optimizer/", "onnxscript/rewriter/rules")
OP_CODE = (*TRANSLATIONS, r"optimizer/_constant_folding\.py:[a-z]", REWRITES[1], *export.OP_CODE)
UNSUPPORTED = (
    r"No ONNX function found|UnsupportedOperatorError|Unsupported: "
    r"|ONNX (export )?does (not|NOT) support|is not (currently |yet )?(supported|implemented)"
    r"|[Oo]nly .{0,60} (is|are) supported|ONNX export failed on|embedding_bag with padding_idx"
)
EXPORTER = Option(
    "which of PyTorch's ONNX exporters; torchscript is deprecated, so no campaign draws it",
    ("dynamo", "torchscript"),
    (),
    gates_ops=True,
)
ALONE = "onnxruntime,engine=reference"  # the target that shows the exporter and no compiler
_ERRORS = "DispatchError|ConversionError|OnnxExporterError|SymbolicValueError"
_LEGACY_OPSET = 20
_HUGE_BYTES = 3 << 29  # of weights, from which a model may not fit into one protobuf message


def is_huge(subject: Subject) -> bool:
    return sum(each.nbytes for each in subject.case.module.state_dict().values()) > _HUGE_BYTES


def exporting(options: Options, subject: Subject) -> Recipe:
    """Makes `proto`, and `fed` if that takes only some of the inputs."""
    plain = options.get("optimise") == "none"
    if options["exporter"] == "dynamo":
        patches.keep_onnx_registry()
        lines = [
            *export.lines(subject),
            stage(STAGE),
            "converted = torch.onnx.export(exported, optimize=False, verbose=False)",
            *([stage(OPTIMISE_STAGE), "converted.optimize()"] if not plain else []),
            "proto = converted.model_proto",
        ]
    else:
        names = [f"x{at}" for at in range(len(subject.case.bindings[0]))]
        axes = _dynamic_axes(subject.case.dynamic_shapes)
        extras = (f"dynamic_axes={axes}, " if axes else "") + (
            "do_constant_folding=False, " if plain else ""
        )
        lines = [
            stage(STAGE),
            "folder = tempfile.TemporaryDirectory()",
            'torch.onnx.export(model, tuple(get_inputs()), path := folder.name + "/model.onnx",',
            f"                  input_names={names},".replace("'", '"'),
            f"                  {extras}opset_version={_LEGACY_OPSET}, dynamo=False)",
            "proto = onnx.load(path)",
            # This exporter drops inputs that it has no use for, and renames those written to.
            'fed = [int(i.name[1:].split(".")[0]) for i in proto.graph.input]',
        ]
    if not is_huge(subject):
        lines += [stage(CHECK_STAGE), "onnx.checker.check_model(proto, full_check=True)"]
    return Recipe(
        [*(["import tempfile"] if options["exporter"] != "dynamo" else []), "import onnx"], lines
    )


def to_onnx(job: Job) -> tuple[Any, list[int] | None]:
    """The model, and the positions of the tensors that it takes, if not all."""
    if job.case.onnx is not None:
        return job.case.onnx, None
    names = exporting(job.options, Subject(job.case)).follow(job)
    return names["proto"], names.get("fed")


def read_by(reader: Callable[[str], Recipe], options: Options, subject: Subject) -> Recipe:
    """The whole recipe, from one that gets the name of an ONNX model and defines `run`."""
    if subject.is_model:
        return reader("model")
    first, second = exporting(options, subject), reader("proto")
    imports, last = arrays.bridge(subject.bfloat16, options["exporter"] != "dynamo")
    imports, last = (imports, last) if subject.printed else ([], [])
    lines = [*first.lines, *second.lines, *last]
    return Recipe([*first.imports, *imports, *second.imports], lines, "a list")


def suspects(options: Options, subject: Subject, more: str = "") -> list[Suspect]:
    """If ONNX's own evaluator is wrong about the exported model too, then the model is."""
    spec = f"onnxruntime,exporter={options['exporter']},engine=reference{more}"
    return [] if subject.is_model else [Suspect(spec, _EXPORTER, "pytorch", Code.TRANSLATIONS)]


def behind_exporter(target: Target) -> Target:
    """A user's compiler that reads ONNX. A campaign only sends it PyTorch programs if asked to."""
    return replace(
        target,
        stages=(export.STAGE, *STAGES, *target.stages),
        reads={"aten": {}, "onnx": {}},
        languages=("onnx",),
        imports=("onnx",),
        packages=("onnx", "torch"),
        extra="onnx",
        options={"exporter": EXPORTER},
        # Only PyTorch's errors are read for a refusal. The user's says so by its type.
        unsupported=rf"{export.UNSUPPORTED}|^(?:{_ERRORS}): .*(?:{UNSUPPORTED})|^UnsupportedOp",
        unsupported_in_run=NOTHING,
        frames=(*target.frames, *FRAMES, *export.FRAMES),
        op_code=OP_CODE,
        components=COMPONENTS,
        suspects=suspects,
        writes_inputs=False,
        guards="before",
    )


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
