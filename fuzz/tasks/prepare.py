"""Makes sure that a target can be used at all, before anything is asked of it."""

from __future__ import annotations

from importlib.util import find_spec

import torch

from corpus.errors import InputError
from fuzz import targets
from fuzz.oracle.bench import Bench, trivial_program
from fuzz.targets import Spec, plugin
from fuzz.workers.sandbox import Death
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    spec = prepare(task.data["spec"], bench)
    if task.data.get("smoke_test"):
        outcome = bench.check(trivial_program(), spec, patient=True)
        if outcome.verdict != "ok":
            raise InputError(f"{spec} fails on the simplest program ({outcome})")
    for op in task.data.get("ignored_ops", ()):
        if not _is_an_op(op):
            raise InputError(f"an ignore rule has op = {op!r}, which is no op of ATen or ONNX")
    version = spec.target.versions()[spec.target.packages[0]]
    return Message("result", {"version": version if spec.target.extra else ""})


def _is_an_op(name: str) -> bool:
    names = [
        each.partition("::")[2].partition(".")[0] for each in torch._C._dispatch_get_all_op_names()
    ]
    if name not in names and find_spec("onnx"):
        import onnx

        names += [each.name for each in onnx.defs.get_all_schemas()]
    return name in map(str.lower, names)


def prepare(text: str, bench: Bench) -> Spec:
    spec = targets.parse(text)
    bench.load(spec)
    if not spec.is_built_in:
        # A user's code is only ever run in a sandbox.
        result = bench.run(
            lambda enter: plugin.require(spec.target.name), bench.limits.seconds + 60
        )
        if isinstance(result, Death):
            raise InputError(f"importing the target {spec.target.name} ended in {result.cause}")
    return spec
