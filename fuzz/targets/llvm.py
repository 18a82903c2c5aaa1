"""The built-in compiler."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpus.errors import InputError
from fuzz.targets import arrays, export, onnx_export, patches
from fuzz.targets.target import Code, Job, Option, Options, Recipe, Subject, Suspect, Target

if TYPE_CHECKING:
    from corpus.program import Program


def settings(options: Options) -> dict[str, Any]:
    """The keyword arguments of `compiler.compile` that are not at their default."""
    import compiler.machine

    disable = tuple(filter(None, options.get("disable", "").split("+")))
    if unknown := set(disable) - set(compiler.PASSES):
        raise InputError(f"llvm has no pass {min(unknown)!r}. It has: {', '.join(compiler.PASSES)}")
    chosen: dict[str, Any] = {"disable": disable} if disable else {}
    if options["opt"] != "2":
        chosen["opt_level"] = int(options["opt"])
    if options["checked"] == "on":
        chosen["checked"] = True
    if options["vectors"] != "512":
        chosen["vector_bits"] = int(options["vectors"])
    if triple := options.get("triple"):
        try:
            chosen["triple"] = compiler.machine.foreign(triple).triple
        except ValueError as error:
            raise InputError(f"llvm cannot take triple={triple}: {error}") from None
    return chosen


def build(job: Job) -> tuple[Any, list[int] | None]:
    """The compiled function, and for an ONNX model the positions of the tensors that it takes."""
    import compiler
    from compiler.frontend import tracing
    from corpus.aten.graph import graph_module
    from corpus.program.eager import tensors_in

    program: Any
    inputs, fed = list(job.case.bindings[0]), None
    if job.options["frontend"] == "onnx":
        program, fed = onnx_export.to_onnx(job)
        fed = list(range(len(tensors_in(inputs)))) if fed is None else fed
        inputs = [tensors_in(inputs)[at] for at in fed]
    elif job.program and job.options["frontend"] == "graph" and not _writes_weights(job.program):
        program = graph_module(job.program)
    else:
        job.enter(export.STAGE)
        patches.keep_decomposition_tables()
        # Not `export.lines`, which keeps a copy of the inputs: they may fill most of memory.
        program = tracing.export(job.case.module, inputs, job.case.dynamic_shapes)
    job.enter("build")
    return compiler.compile(program, inputs, job.case.dynamic_shapes, **settings(job.options)), fed


def _writes_weights(program: Program) -> bool:
    """A graph holds the program's own tensors, and not those of the module that is watched."""
    from corpus.program.edit import written_inputs

    return not {*written_inputs(program)} <= {each.name for each in program.arguments}


def _compile(job: Job) -> Callable[..., Any]:
    from corpus.program.eager import tensors_in

    if job.options.get("triple"):
        raise InputError("llvm cannot run code for another system: triple= is only for `fuzz ir`")
    if _trains(job.case):
        import compiler

        job.enter("build")
        case, chosen = job.case, settings(job.options)
        return compiler.trainable(case.module, case.inputs(), case.dynamic_shapes, **chosen)
    if job.options["frontend"] == "onnx" and _writes_inputs(job):
        raise NotImplementedError("an ONNX model cannot write to its inputs")
    compiled, fed = build(job)
    if fed is None:
        return compiled
    return lambda *inputs: compiled(*(tensors_in(inputs)[at] for at in fed))


def _trains(case: Any) -> bool:
    return bool(case.scenario and case.scenario.trains)


def _writes_inputs(job: Job) -> bool:
    import torch

    from corpus.program.eager import tensors_in

    inputs = job.case.inputs()
    job.case.module(*inputs)
    pairs = zip(tensors_in(inputs), tensors_in(job.case.bindings[0]), strict=True)
    return not all(torch.equal(after.nan_to_num(), before.nan_to_num()) for after, before in pairs)


def _recipe(options: Options, subject: Subject) -> Recipe:
    keywords = "".join(f", {key}={value!r}" for key, value in settings(options).items())
    if not subject.is_model and (options["frontend"] != "onnx" or _trains(subject.case)):
        arguments = (
            ", dynamic_shapes" if subject.case.dynamic_shapes is not None else ""
        ) + keywords
        entry = "trainable" if _trains(subject.case) else "compile"
        line = f"compiled = compiler.{entry}(model, tuple(get_inputs()){arguments})"
        return Recipe(["import compiler"], [line])
    if subject.is_model:
        lines = [
            *arrays.CONVERSIONS,
            f"native = compiler.compile(model, [*map(to_torch, inputs.values())]{keywords})",
            "",
            "def run(*arrays):",
            "    return [*map(to_numpy, native(*map(to_torch, arrays)))]",
        ]
        return Recipe(["import ml_dtypes", "import torch", "import compiler"], lines)
    exporting = onnx_export.exporting(options, subject)
    fed = "inputs" if options["exporter"] == "dynamo" else "[inputs[at] for at in fed]"
    lines = ["inputs = get_inputs()", f"native = compiler.compile(proto, {fed}{keywords})", ""]
    lines += ["def compiled(*inputs):", f"    return list(native(*{fed}))"]
    return Recipe([*exporting.imports, "import compiler"], [*exporting.lines, *lines], "a list")


def _suspects(options: Options, subject: Subject) -> list[Suspect]:
    from compiler import PASSES

    kept = ("frontend", "exporter", "checked", "vectors")
    same = "llvm," + ",".join(f"{key}={options[key]}" for key in kept)
    before = {
        "graph": [],
        "export": export.suspects(decomposes=False),
        "onnx": onnx_export.suspects(options, subject),
    }
    blames = ["the lowering or the code generator", *(f"the pass {name}" for name in PASSES)]
    return [
        *before[options["frontend"]],
        *(
            Suspect(f"{same},opt=0,disable={'+'.join(PASSES[count:])}", blame)
            for count, blame in enumerate(blames)
        ),
        Suspect(f"{same},opt={options['opt']}", f"LLVM's optimiser at O{options['opt']}"),
    ]


TARGET = Target(
    name="llvm",
    help="opsift's own compiler, to native code through llvmlite",
    stages=(export.STAGE, "build", "run"),
    recipe=_recipe,
    adapter=_compile,
    reads={"aten": {}, "onnx": {"frontend": "onnx"}},
    imports=("compiler",),
    packages=("llvmlite", "torch"),
    options={
        "opt": Option(
            "LLVM's level", ("2", "0", "1", "3"), ("0",) * 77 + ("1",) + ("2",) * 20 + ("3",) * 2
        ),
        "frontend": Option(
            "how programs come in",
            ("graph", "export", "onnx"),
            ("graph",) * 63 + ("export",),
            gates_ops=True,
        ),
        "exporter": replace(onnx_export.EXPORTER, only_with=("frontend", "onnx")),
        "vectors": Option(
            "the widest vectors to use, in bits",
            ("512", "256", "128"),
            ("512",) * 6 + ("256", "128"),
        ),
        "checked": Option("check every memory access", ("off", "on"), ("off",) * 4 + ("on",)),
        "disable": Option("passes to leave out, joined by +"),
        "triple": Option("another system to compile for, in `fuzz ir`"),
    },
    unsupported=f"{export.UNSUPPORTED}|{onnx_export.UNSUPPORTED}",
    unsupported_in_run=export.UNSUPPORTED,  # new sizes may need a new trace
    frames=("/compiler/", *onnx_export.FRAMES, *export.FRAMES),
    op_code=("/compiler/(lowering|passes|frontend/onnx)/", *onnx_export.OP_CODE),
    measured=tuple(map(str, sorted(Path(__file__).parents[2].glob("compiler/passes/[a-z]*.py")))),
    code=Code.LLVM,
    components=onnx_export.COMPONENTS,
    suspects=_suspects,
    project="opsift",
    has_releases=False,
    gives_opinions=True,
    packs=False,
    cache_bytes=384 << 20,  # machine code, and the tracer that a few cases import
)
