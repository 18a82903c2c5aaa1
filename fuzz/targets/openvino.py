"""OpenVINO's CPU plugin, through its front end for exported programs or for ONNX."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from functools import partial

from corpus.program.dtypes import DTYPES
from fuzz.targets import arrays, export, onnx_export
from fuzz.targets.target import Component, Option, Options, Recipe, Subject, Suspect, Target, stage

# To import OpenVINO is to send telemetry, unless that package of its own cannot be imported.
IMPORTS = ("import sys", 'sys.modules["openvino_telemetry"] = None', "import openvino as ov")
_NO_BFLOAT16 = (
    "if any(e.element_type == ov.Type.bf16 for e in (*converted.inputs, *converted.outputs)):",
    '    raise NotImplementedError("bfloat16 inputs and outputs, which NumPy cannot hold")',
)
# A worker needs one thread. That turns some errors into unwritten outputs, so a repro has it too.
_SETTINGS = (
    'settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",',
    '            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}',
)
_EVALUATED = (
    "",
    "def run(*arrays):",
    "    results = [ov.Tensor(each.element_type, [0]) for each in converted.outputs]",
    "    assert converted.evaluate(results, [ov.Tensor(a.copy()) for a in arrays])",
    "    return [each.data.copy() for each in results]",
)
# It may drop an input that no output needs, and rename one that is an output too.
_FED = (
    "names = [name for name in exported.graph_signature.user_inputs if isinstance(name, str)]",
    "kept = {name for each in converted.inputs for name in each.names}",
    "whole = len(names) == len(converted.inputs)",
    "fed = [at for at, name in enumerate(names) if whole or name in kept]",
)
# The lines of a message that only say where it was raised, or what is to follow.
_WRAPPING = re.compile(
    r"Exception from \S+:\d+:$|FrontEnd API failed with \w+:?$|Model wasn't fully converted"
    r"|While validating (ONNX )?node|Summary:$|-- \S+ with a message:$|Exception happened during"
    r"|Check '.*' failed at \S+:\d+:$|Errors? during ONNX translation|Input nodes:|Inputs:"
)


def _reason(message: str) -> str:
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    lacking = (line for line in lines if "No conversion rule found" in line)
    said = next(lacking, None) or next((s for s in lines if not _WRAPPING.match(s)), None)
    if said is None:
        return re.sub(r" at \S+:\d+:$", "", next((s for s in lines if s.startswith("Check")), ""))
    said = re.sub(r"(with name|node|name:?) '[^']*'", r"\1", said.removeprefix("-- "))
    return re.sub(r"\S+\.[ch]pp:\d+:? ?|^\[\w+\] ", "", said)


def _running(options: Options, subject: Subject, importing: list[str]) -> Recipe:
    """From the lines that make `converted`, on to `run`."""
    lines = [stage("import"), *importing, *_NO_BFLOAT16 * (not subject.printed), stage("build")]
    if options["engine"] == "reference":
        return Recipe(IMPORTS, [*lines, *_EVALUATED])
    lines += [
        *_SETTINGS,
        'built = ov.Core().compile_model(converted, "CPU", settings)',
        "",
        "def run(*arrays):",
        "    request = built.create_infer_request()",
        "    request.infer([ov.Tensor(a.copy()) for a in arrays])",
        "    return [each.data.copy() for each in request.output_tensors]",
    ]
    return Recipe(IMPORTS, lines)


def _reader(options: Options, subject: Subject, model: str) -> Recipe:
    reading = f"converted = ov.Core().read_model({model}.SerializeToString())"
    return _running(options, subject, [reading])


def _recipe(options: Options, subject: Subject) -> Recipe:
    if options["frontend"] == "onnx":
        return onnx_export.read_by(partial(_reader, options, subject), options, subject)
    rest = _running(options, subject, ["converted = ov.convert_model(exported)", *_FED])
    imports, last = arrays.bridge(subject.bfloat16, True) if subject.printed else ([], [])
    lines = [*export.lines(subject), *rest.lines, *last]
    return Recipe([*rest.imports, *imports], lines, "a list")


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    if options["frontend"] == "onnx":
        same = f"openvino,frontend=onnx,exporter={options['exporter']}"
        found = onnx_export.suspects(options, subject)
    else:
        same, found = "openvino", export.suspects(decomposes=True)
    return [
        *found,
        Suspect(f"{same},engine=reference", "OpenVINO's front end or core: no plugin is needed"),
        Suspect(same, "OpenVINO's CPU plugin, or a transformation that it runs"),
    ]


TARGET = Target(
    name="openvino",
    help="OpenVINO with its CPU plugin",
    stages=(export.STAGE, "import", "build", "run"),
    recipe=_recipe,
    reads={"aten": {}, "onnx": {"frontend": "onnx"}},
    imports=(*export.IMPORTS, "openvino"),
    set_up=lambda: sys.modules.update(openvino_telemetry=None),  # type: ignore[call-overload]
    packages=("openvino", "torch"),
    extra="openvino",
    project="openvino",
    start_up=180,
    options={
        "frontend": Option("which front end", ("torch", "onnx"), (), gates_ops=True),
        "exporter": replace(onnx_export.EXPORTER, only_with=("frontend", "onnx")),
        "engine": Option(
            "reference: the core's own evaluator, for diagnosis", ("cpu", "reference"), ()
        ),
    },
    unsupported=(
        rf"{export.UNSUPPORTED}|{onnx_export.UNSUPPORTED}|No conversion rule found|[Uu]nsupported"
        r"|[Nn]ot (yet |currently )?(supported|[Ii]mplemented)|(does not|doesn't|n't|not) support"
        r"|[Oo]nly (\w+ )?support|[Ss]upport(s|ed)? only|[Oo]nly .{0,60} supported"
    ),
    # With dynamic sizes, a node's kernel is only chosen when the sizes are known.
    unsupported_in_run=r"([Uu]nsupported|(not|n't) support).{0,40}(precision|type|rank|mode)",
    reason=_reason,
    frames=("openvino/frontend", *onnx_export.FRAMES, *export.FRAMES),
    op_code=onnx_export.OP_CODE,
    components={**onnx_export.COMPONENTS, "import": Component("OpenVINO's front end")},
    suspects=_suspects,
    api="openvino",
    entry_points=(
        *(f"openvino:Core.{name}_model" for name in ("read", "compile", "import")),
        *(f"openvino:{name}" for name in ("convert_model", "Model.evaluate")),
    ),
    dtypes=tuple(name for name in DTYPES if name != "bfloat16"),
    narrows=True,
    saturates=True,
    writes_inputs=False,
    guards="before",
)
