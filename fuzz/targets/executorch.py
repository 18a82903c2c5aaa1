"""ExecuTorch: its Edge dialect, the XNNPACK delegate and the runtime's portable kernels."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fuzz.targets import export
from fuzz.targets.target import (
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

_XNNPACK = "executorch.backends.xnnpack.partition.xnnpack_partitioner"
_INITIALISE = "executorch.exir.passes.init_mutable_pass"
_LOGGED = re.compile(r"^\[\w+\.(?:cpp|h):\d+\] (.*)", re.MULTILINE)
_UNSUPPORTED = (
    rf"{export.UNSUPPORTED}|not in Core ATen opset|is not Aten Canonical|Missing out variants"
    r"|Missing operator|kernel '\S+' not found|Unhandled dtype|[Uu]nsupported|mismatched dtypes"
    r"|[Nn]ot (yet |currently )?(supported|implemented)|(does not|doesn't|don't) support"
    r"|[Oo]nly (\w+ )?support|[Oo]nly .{0,60} supported|resize a bounded tensor"
    r"|should be contiguous or channels-last|to have default or channels last dim order"
)


def _bounded(subject: Subject) -> list[str]:
    """Memory is planned ahead, so a dynamic dim needs a bound."""
    from corpus.leaves import tensor_leaves

    most = max(size for each in tensor_leaves(subject.case.bindings) for size in (2, *each.shape))
    return [
        "Dim = torch.export.Dim",
        f"bound = lambda dim: Dim.DYNAMIC(max={2 * most}) if dim == Dim.DYNAMIC else dim",
        "dynamic_shapes = torch.utils._pytree.tree_map(bound, dynamic_shapes)",
    ]


def _recipe(options: Options, subject: Subject) -> Recipe:
    delegates = options["delegate"] == "xnnpack" and options["engine"] == "runtime"
    imports = ["from executorch import exir"]
    imports += [f"from {_XNNPACK} import XnnpackPartitioner"] if delegates else []
    partitioner = ", partitioner=[XnnpackPartitioner()]" if delegates else ""
    lines = [
        *(_bounded(subject) if subject.case.dynamic_shapes is not None else ()),
        *export.lines(subject),
        stage("lower"),
        f"edge = exir.to_edge_transform_and_lower(exported{partitioner})",
    ]
    if options["engine"] == "edge":
        return Recipe(imports, [*lines, "compiled = edge.exported_program().module()"])
    config = ""
    if [*subject.case.module.buffers()]:  # one that is written to starts empty by default
        imports.append(f"from {_INITIALISE} import InitializedMutableBufferPass")
        config = 'exir.ExecutorchBackendConfig([InitializedMutableBufferPass([""])])'
    lines += [
        stage("build"),
        f"saved = edge.to_executorch({config}).buffer",
        "count = len(exported.graph_signature.user_outputs)  # written inputs come before them",
        "",
        "def compiled(*inputs):",
        "    program = Runtime.get().load_program(saved)",
        '    return program.load_method("forward").execute(inputs)[-count:]',
    ]
    return Recipe([*imports, "from executorch.runtime import Runtime"], lines, "a list")


def _compile(job: Job) -> Callable[..., Any]:
    from torch.utils._pytree import tree_leaves

    compiled = _recipe(job.options, Subject(job.case)).follow(job)["compiled"]

    def run(*inputs: Any) -> Any:
        leaves = inputs if job.options["engine"] == "edge" else tree_leaves(inputs)
        try:
            return compiled(*leaves)
        except RuntimeError as error:
            # The error only holds a code. Listening from the start would lose a crash's last words.
            logged = _LOGGED.findall(_standard_error_of(lambda: compiled(*leaves)))
            reasons = [line for line in logged if not re.search("cpuinfo|midr|/sys/|CPU", line)]
            error.args = ("\n".join([*reasons, str(error)]),)
            raise

    return run


def _standard_error_of(failing: Callable[[], object]) -> str:
    with tempfile.TemporaryFile() as log:
        before = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            with suppress(RuntimeError):
                failing()
        finally:
            os.dup2(before, 2)
            os.close(before)
        log.seek(0)
        return log.read().decode(errors="replace")


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    return [
        *export.suspects(decomposes=True),
        Suspect("executorch,engine=edge", "ExecuTorch's passes to the Edge dialect"),
        Suspect(
            "executorch,delegate=none", "ExecuTorch's kernels or emitter: no delegate is needed"
        ),
        Suspect("executorch", "ExecuTorch's XNNPACK delegate"),
    ]


TARGET = Target(
    name="executorch",
    help="ExecuTorch's runtime, with or without the XNNPACK delegate",
    stages=(export.STAGE, "lower", "build", "run"),
    recipe=_recipe,
    adapter=_compile,
    imports=(*export.IMPORTS, "executorch.exir", _XNNPACK, "executorch.runtime"),
    packages=("executorch", "torch"),
    extra="executorch",
    project="executorch",
    start_up=180,
    options={
        "delegate": Option("who runs the ops that it can", ("xnnpack", "none"), quick=("none",)),
        "engine": Option("edge: the Edge graph in eager, for diagnosis", ("runtime", "edge"), ()),
    },
    unsupported=_UNSUPPORTED,
    unsupported_in_run=_UNSUPPORTED,  # kernels are looked up, and check their dtypes, only then
    frames=("executorch/exir", "executorch/backends", *export.FRAMES),
    op_code=("executorch/.*(/_?passes/|/operators/)", *export.OP_CODE),
    components={**export.COMPONENTS, "build": Component("ExecuTorch's memory planner or emitter")},
    suspects=_suspects,
    api="executorch",
    entry_points=(
        *(f"executorch.exir:{name}" for name in ("to_edge", "to_edge_transform_and_lower")),
        "executorch.exir:EdgeProgramManager.to_executorch",
        "executorch.runtime:Runtime.load_program",
    ),
    exclude_features=("strided",),  # its tensors have an order of dims, and no strides
    writes_inputs=False,
    guards="before",
)
