"""torch.compile, with Inductor or any other backend. Dynamo's private API is used only here."""

from __future__ import annotations

import copy
import os
import shutil
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from corpus.errors import InputError
from fuzz.targets import cuda, depths, export, patches, switches, triton
from fuzz.targets.depths import FULL, shallow
from fuzz.targets.target import (
    Code,
    Job,
    NotCompiledError,
    Option,
    Options,
    Recipe,
    Subject,
    Suspect,
    Target,
)

_STAGES = ("import", "build", "run")
_OP_CODE = (
    r"_inductor/(fx_passes/(?!serialized)\w+|kernel/\w+|\w*lowerings?|decomposition)\.py:"
    r"(?!\w*_passes$|_register_lowering|transform_args|make_pointwise|fallback_handler)"
)
_MEASURED = tuple(
    f"torch/_inductor/{name}.py"
    for name in (
        *("decomposition", "lowering", "fx_passes/pre_grad", "fx_passes/joint_graph"),
        *("fx_passes/post_grad", "fx_passes/split_cat", "fx_passes/reinplace"),
    )
)
# What handles one construct of Python's. What is left out serves all of them.
HANDLERS = (
    r"_dynamo/(variables/(?!base|lazy)\w+|polyfills/\w+|side_effects|guards|codegen"
    r"|symbolic_convert|bytecode_\w+|resume_execution)\.py:(?!.*as_python_constant|.*\.(step|run)$)"
)
_FEATURES = (
    *("gradients", "aliases", "calls", "python", "control-flow", "complex", "float8"),
    *("seeded draws", "graph caches"),  # no features, but what the generator may count on
)
_EARLY = switches.option((switches.DYNAMO, switches.AOT))
# Limits that PyTorch's documentation states, and that its errors name.
_DOCUMENTED = r"does not currently support double backward|non-empty donated buffers"
# What export may refuse, torch.compile must leave to eager.
_UNSUPPORTED = rf"{export.UNDECIDED}|MissingOperatorWithoutDecomp|{_DOCUMENTED}"


def _set_up(name: str) -> None:
    patches.plain_inductor()
    patches.skip_timing_guards()
    import torch._dynamo

    try:
        torch._dynamo.lookup_backend(name)
    except torch._dynamo.exc.InvalidBackend:
        known = ", ".join(torch.compiler.list_backends(exclude_tags=()))
        raise InputError(f"torch.compile has no backend {name!r}. It has: {known}") from None
    if name == "inductor" and not any(map(shutil.which, (os.environ.get("CXX", "g++"), "clang++"))):
        raise InputError("Inductor needs a C++ compiler: install g++, or name one in CXX")


def _dynamic_dims(dynamic_shapes: Any, inputs: Any) -> Iterator[tuple[Any, int]]:
    import torch

    if isinstance(inputs, torch.Tensor):
        dims = dynamic_shapes or ()
        for dim, size in dims.items() if isinstance(dims, dict) else enumerate(dims):
            if size is not None and size is not torch.export.Dim.STATIC and type(size) is not int:
                yield inputs, dim
    elif dynamic_shapes and isinstance(inputs, tuple | list):
        specs = dynamic_shapes.values() if isinstance(dynamic_shapes, dict) else dynamic_shapes
        for pair in zip(specs, inputs, strict=False):
            yield from _dynamic_dims(*pair)


def _compile(name: str, job: Job) -> Callable[..., Any]:
    import torch._dynamo

    _set_up(name)
    if patches.keep_simple_indices():
        torch._dynamo.reset()
    scenario, graphs = job.case.scenario, []
    source = scenario.source if scenario else ""
    for module, key, value in _settings(job.options, job.case):
        job.stack.enter_context(import_module(module).patch(key, value))
    if "compiler.reset" in source:
        job.stack.enter_context(patches.graph_caches())
    if (threads := int(job.options.get("threads", 1))) > 1:
        job.stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
    depth = job.options.get("depth", FULL)
    if depth != FULL:  # a cached graph has been built to the end
        job.stack.enter_context(patches.graph_caches(False))
    joins = name == "inductor" and patches.allowed and "cpp_wrapper" not in str(job.options)
    joins = joins and job.case.device != cuda.CUDA and not triton.is_chosen(job.options)
    job.stack.enter_context(triton.standing_in(job.options, job.enter))
    # A backward pass is built when it is first run.
    job.stack.enter_context(patches.kernels_built_together() if joins else nullcontext())

    def watched(graph: Any, example_inputs: Any) -> Any:
        job.enter("build")
        graphs.append(graph)
        backend = torch._dynamo.lookup_backend(name) if depth == FULL else shallow(depth)
        built = backend(graph, example_inputs)
        job.enter("run")
        return built

    compiled = torch.compile(job.case.module, backend=watched)

    def run(*inputs: Any) -> Any:
        if not graphs:
            job.enter("import")
        for tensor, dim in _dynamic_dims(job.case.dynamic_shapes, inputs):
            torch._dynamo.maybe_mark_dynamic(tensor, dim)
        try:
            result = compiled(*inputs)
        except Exception as error:
            if _is_from_tracing(error):  # as of a later graph, after an earlier one has run
                job.enter("import")
            raise
        if not graphs and not scenario:
            raise NotCompiledError("Dynamo captured no graph and fell back to eager")
        return result

    names: dict[str, Any] = {
        "copy": copy,
        "torch": torch,
        "model": job.case.module,
        "compiled": run,
    }
    exec("".join(cuda.replaying(job.options, Subject(job.case))), names)
    return names["compiled"]


def _is_from_tracing(error: Exception) -> bool:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_building = isinstance(error, import_module("torch._dynamo.exc").ShortenTraceback)
    return not is_building and any(each.endswith("_dynamo/convert_frame.py") for each in files)


def _settings(options: Options, case: Any) -> list[switches.Setting]:
    # Frozen weights are constants by design, so a scenario's changes to them would not show.
    options = {**options, "freezing": "off"} if case.scenario else options
    found = switches.settings(options, case.scenario.source if case.scenario else "")
    found += [(switches.INDUCTOR, *each) for each in triton.settings(options).items()]
    return found + cuda.settings(options, Subject(case))


def _recipe(name: str, options: Options, subject: Subject) -> Recipe:
    arguments = "" if name == "inductor" else f", backend={name!r}".replace("'", '"')
    settings = _settings(options, subject.case)
    imports = [f"import {module}" for module, _, _ in settings]
    setup = [f"{module}.{key} = {value}" for module, key, value in settings]
    setup += [f"torch.set_num_threads({n})" for n in [options.get("threads", "1")] if n != "1"]
    replaying = cuda.replaying(options, subject)
    imports = [*(["import copy"] if replaying else []), *imports]
    if subject.case.dynamic_shapes is None:
        return Recipe(imports, [*setup, f"compiled = torch.compile(model{arguments})", *replaying])
    return Recipe(
        imports,
        [
            *setup,
            f"optimised = torch.compile(model{arguments})",
            "",
            "def compiled(*inputs):",
            "    for tensor, dims in zip(inputs, dynamic_shapes):",
            "        for dim in dims or ():",
            "            torch._dynamo.maybe_mark_dynamic(tensor, dim)",
            "    return optimised(*inputs)",
            *replaying,
        ],
    )


def _suspects(name: str, options: Options, subject: Subject) -> list[Suspect]:
    chosen = options.get("switches", "none").split("+")
    early = "+".join(each for each in chosen if each in _EARLY.parts)
    same = f",switches={early}" if early else ""
    trains = subject.case.scenario and subject.case.scenario.trains
    found = [Suspect("eager", "eager's own gradient formula", "pytorch")] if trains else []
    found += [
        Suspect(f"dynamo:eager{same}", "Dynamo"),
        Suspect(f"dynamo:aot_eager{same}", "AOTAutograd"),
    ]
    if name != "inductor":
        return [*found, Suspect(f"dynamo:{name}{same}", f"the backend {name}")]
    if triton.is_chosen(options):  # C++ has been tried, and with it all that comes before
        spec = ",".join(["inductor", *(f"{key}={value}" for key, value in options.items())])
        return [Suspect(spec, triton.COMPONENT, code=Code.TRITON)]
    plain = f"inductor,switches={'+'.join(chosen)},threads={options.get('threads', 1)}"
    return [
        *found,
        Suspect(
            f"dynamo:aot_eager_decomp_partition{same}",
            "Inductor's decompositions",
            code=Code.DECOMPOSITIONS,
        ),
        Suspect(plain, "Inductor's passes, lowering or code generation", code=Code.INDUCTOR),
        Suspect(f"{plain},freezing=on", "Inductor's freezing", code=Code.INDUCTOR),
        *(
            Suspect(f"{plain},freezing={options['freezing']},{more}", f"Inductor's {what}")
            for more, what in (
                ("autotune=on", "autotuning, or a kernel that it picks"),
                (f"autotune={options['autotune']},cudagraphs=on", "CUDA graphs"),
            )
            if options[cuda.DEVICE] == cuda.CUDA
        ),
    ]


def backend(name: str) -> Target:
    return Target(
        name=f"dynamo:{name}",
        help="torch.compile with the backend of that name",
        stages=_STAGES,
        recipe=partial(_recipe, name),
        adapter=partial(_compile, name),
        start_up=180 * (name == "inductor"),
        reads={"aten": {}, "python": {}},
        imports=("torch._dynamo",),
        set_up=partial(_set_up, name),
        unsupported=_UNSUPPORTED,
        unsupported_in_run=_UNSUPPORTED,  # a backward pass is built when it is first run
        never_refuses_in=_STAGES,
        frames=("torch/_inductor", "torch/_functorch", "targets/triton/kernel.py", *export.FRAMES),
        measured=_MEASURED if name == "inductor" else (),
        op_code=(_OP_CODE, r"_inductor/codegen/(triton|simd)\w*\.py:", *export.OP_CODE),
        suspects=partial(_suspects, name),
        project="pytorch" * (name in ("eager", "inductor") or name.startswith("aot_")),
        guards="never",
        features=_FEATURES,
        options={"switches": _EARLY, **cuda.OPTION},
        vet=cuda.vet,
    )


def _vet(options: Options) -> None:
    triton.vet(options)
    cuda.vet(options)


_CPP = (triton.CODEGEN, triton.CPP)
INDUCTOR = replace(
    backend("inductor"),
    name="inductor",
    help="torch.compile's default backend, through C++ or Triton",
    extra="inductor",
    gives_opinions=True,
    imports=("torch._inductor.compile_fx",),
    options={
        **triton.OPTIONS,
        "freezing": Option("fold weights into the graph", ("off", "on")),
        "switches": switches.option((switches.DYNAMO, switches.AOT, switches.INDUCTOR)),
        "threads": Option(
            "how many its kernels use", ("1", "2", "3"), ("1", "1", "1", "2", "3"), only_with=_CPP
        ),
        "depth": Option(
            "where to stop", (FULL, *depths.SHALLOW), (), quick=depths.SHALLOW, only_with=_CPP
        ),
        **cuda.OPTION,
        **cuda.AUTOTUNE,
        **cuda.GRAPHS,
    },
    vet=_vet,
    depths=depths.odds,
)
