"""Makes sure that a target can be used at all, before anything is asked of it."""

from __future__ import annotations

from importlib.util import find_spec

import torch

from corpus.errors import InputError
from fuzz import targets
from fuzz.generator import stream
from fuzz.host import gpus
from fuzz.oracle.executor import Executor, trivial_program
from fuzz.targets import Spec, cuda, plugin, triton
from fuzz.targets.declaration import Declaration
from fuzz.tasks.requests import Prepare, Prepared
from fuzz.workers.sandbox import Death
from fuzz.workers.serve import Channel

_imported: set[str] = set()  # the users' targets that this worker has tried
_reached: set[str] = set()  # and the places that it has run a program in


def run(request: Prepare, executor: Executor, channel: Channel) -> Prepared:
    spec = prepare(request.spec, executor)
    if request.smoke_test:
        outcome = executor.check(trivial_program(), spec, patient=True)
        if outcome.verdict != "ok":
            raise InputError(f"{spec} fails on the simplest program ({outcome})")
    for op in request.ignored_ops:
        if not _is_an_op(op):
            raise InputError(f"an ignore rule has op = {op!r}, which is no op of ATen or ONNX")
    has_onnx = all(map(find_spec, ("onnx", "onnxscript")))
    operators = {"torch": stream.operators()} if "torch" in request.languages else {}
    if has_onnx and "onnx" in request.languages:
        from fuzz.generator.onnx import grow

        operators["onnx"] = grow.operators()
    target = spec.target
    return Prepared(target.version, has_onnx, triton.is_installed(), target.features, operators)


def _is_an_op(name: str) -> bool:
    names = [
        each.partition("::")[2].partition(".")[0] for each in torch._C._dispatch_get_all_op_names()
    ]
    if name not in names and find_spec("onnx"):
        import onnx

        names += [each.name for each in onnx.defs.get_all_schemas()]
    return name in map(str.lower, names)


def prepare(text: str, executor: Executor) -> Spec:
    spec = targets.parse(text)
    if spec.chosen.get(cuda.DEVICE) == cuda.CUDA and gpus.cards():
        gpus.require_own_worker()  # a user's code may need the GPU even to be imported
    executor.load(spec)
    spec.target.vet(spec.options)
    if (import_own := spec.target.import_own) and (name := spec.target.name) not in _imported:
        said = executor.run(lambda enter: import_own(), executor.patience)
        if isinstance(said, Death):
            raise InputError(f"importing the target {name} ended in {said.cause}")
        if isinstance(said, Declaration):
            plugin.declared[name] = said
            # A sandbox has survived it, and each later fork is to start warm.
            if said.warm_up and said.device != cuda.CUDA and not gpus.is_gpus_worker():
                import_own()
        executor.reset()
        _imported.add(name)
    executor.load(spec := targets.parse(text))  # it may have asked for a GPU
    if spec.target.is_built_in and spec.place.keys() - {"rpc"}:
        _reach(Spec(spec.target, spec.place), executor)
    return spec


def _reach(spec: Spec, executor: Executor) -> None:
    """With a wrong triple or toolchain every program would fail, and each would be a finding."""
    if str(spec) not in _reached:
        outcome = executor.check(trivial_program(), spec, patient=True)
        if outcome.verdict not in ("ok", "mismatch"):
            raise InputError(f"{spec} fails on the simplest program ({outcome}). Check its options")
        _reached.add(str(spec))
