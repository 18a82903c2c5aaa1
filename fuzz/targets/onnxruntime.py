"""ONNX Runtime's CPU provider, on its own or behind one of PyTorch's ONNX exporters."""

from __future__ import annotations

import os
from functools import partial

from fuzz.targets import export, onnx_export
from fuzz.targets.target import (
    ANY_PASS,
    Code,
    Option,
    Options,
    Recipe,
    Subject,
    Suspect,
    Target,
    stage,
)

IMPORTS = ("import os", 'os.environ["ORT_DISABLE_TELEMETRY"] = "1"', "import onnxruntime as ort")
UNOPTIMISED = (
    "settings = ort.SessionOptions()",
    "settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL",
)
_IN_A_WORKER = (
    "settings.intra_op_num_threads = settings.inter_op_num_threads = 1",
    "settings.log_severity_level = 4",
)
# By default, a product with weights in blocks rounds its other operand to 8 bits, as documented.
_IN_FLOAT32 = 'settings.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")'
_NO_BFLOAT16 = (
    'if any("bfloat16" in each.type for each in (*session.get_inputs(), *session.get_outputs())):',
    '    raise NotImplementedError("bfloat16 inputs and outputs, which NumPy cannot hold")',
)
_LACKS = (
    r"NOT_IMPLEMENTED|[Uu]nsupported (data |input |tensor )?type"
    r"|[Oo]nly supports?|not supported|[Nn]ot (yet )?implemented|does not support"
)
RUN = "\ndef run(*arrays):\n    return session.run(None, dict(zip({}, arrays)))"


def _reader(options: Options, subject: Subject, model: str) -> Recipe:
    if options["engine"] == "reference":
        lines = [f"session = ReferenceEvaluator({model})", RUN.format("session.input_names")]
        return Recipe(
            ["from onnx.reference import ReferenceEvaluator"], [stage("reference"), *lines]
        )
    made = session(options, subject, model)
    return Recipe(made.imports, [*made.lines, RUN.format("[i.name for i in session.get_inputs()]")])


def session(options: Options, subject: Subject, model: str) -> Recipe:
    """The lines that make `session`."""
    in_worker, plain = not subject.printed, options["optimise"] != "all"
    nodes = subject.case.onnx.graph.node if subject.is_model else ()
    has_blocks = any(a.name == "block_size" for node in nodes for a in node.attribute)
    entries = [UNOPTIMISED[1]] if plain else [_IN_FLOAT32] if has_blocks else []
    entries += _IN_A_WORKER if in_worker else ()
    settings = [UNOPTIMISED[0], *entries] if entries else []
    source, saving = f"{model}.SerializeToString()", []
    if onnx_export.is_huge(subject):
        source, saving = 'big.name + "/model.onnx"', ["big = tempfile.TemporaryDirectory()"]
        saving.append(f"onnx.save({model}, {source}, save_as_external_data=True)")
    making = f"session = ort.InferenceSession({source}{', settings' * bool(settings)})"
    lines = [stage("build"), *saving, *settings, making, *_NO_BFLOAT16 * in_worker]
    return Recipe([*(["import tempfile"] if saving else []), *IMPORTS], lines)


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    same = f"onnxruntime,exporter={options['exporter']}"
    last = Suspect(
        f"{same},optimise=all", "ONNX Runtime's graph optimiser", code=Code.ORT_OPTIMISERS
    )
    if subject.is_model:
        return [Suspect(f"{same},optimise=none", "a kernel: no optimiser is needed"), last]
    optimiser = onnx_export.COMPONENTS[onnx_export.OPTIMISE_STAGE]
    return [
        *(export.suspects(decomposes=False) if options["exporter"] == "dynamo" else []),
        *onnx_export.suspects(options, subject, ",optimise=none"),
        Suspect(f"{same},optimise=none", "the exporter or a kernel: no optimiser is needed"),
        Suspect(f"{same},optimise=exporter", optimiser.name, optimiser.project, optimiser.code),
        last,
    ]


TARGET = Target(
    name="onnxruntime",
    help="ONNX Runtime on the CPU; PyTorch programs go through the ONNX exporter",
    stages=(export.STAGE, *onnx_export.STAGES, "build", "run"),
    recipe=lambda options, subject: onnx_export.read_by(
        partial(_reader, options, subject), options, subject
    ),
    reads={"aten": {}, "onnx": {}},
    imports=(*onnx_export.IMPORTS, "onnxruntime"),
    set_up=lambda: os.environ.update(ORT_DISABLE_TELEMETRY="1"),
    packages=("onnxruntime", "onnx", "onnxscript", "torch"),
    extra="onnxruntime",
    project="onnxruntime",
    start_up=180,
    gives_opinions=True,
    stands_in=True,
    options={
        "exporter": onnx_export.EXPORTER,
        "optimise": Option("which optimisers run", ("all", "exporter", "none"), ()),
        "engine": Option(
            "reference: ONNX's evaluator, for diagnosis", ("runtime", "reference"), ()
        ),
    },
    unsupported=(
        rf"{export.UNSUPPORTED}|{onnx_export.UNSUPPORTED}|{_LACKS}"
        r"|Could not find an implementation|Failed to find kernel for"
        r"|only \*guarantees\* support|Unsupported model IR|ai\.onnx\S+ is not a registered"
    ),
    # A kernel first looks at its dtypes and attributes when it runs. The message then names it.
    unsupported_in_run=rf"^NotImplemented: |^\w+: \w+ node\. .*({_LACKS})",
    frames=(*onnx_export.FRAMES, *export.FRAMES),
    measured=(ANY_PASS,),
    op_code=onnx_export.OP_CODE,
    components=onnx_export.COMPONENTS,
    suspects=_suspects,
    api="onnxruntime",
    writes_inputs=False,
    guards="before",
)
