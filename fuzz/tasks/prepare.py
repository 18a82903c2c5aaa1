"""Makes sure that a target can be used at all, before anything is asked of it."""

from __future__ import annotations

from corpus.errors import InputError
from fuzz import targets
from fuzz.targets import Spec, plugin
from fuzz.workers.bench import Bench, trivial_program
from fuzz.workers.sandbox import Death
from fuzz.workers.serve import Channel
from fuzz.workers.wire import Message


def run(task: Message, bench: Bench, channel: Channel) -> Message:
    spec = prepare(task.data["spec"], bench)
    if task.data.get("smoke_test"):
        outcome = bench.check(trivial_program(), spec, patient=True)
        if outcome.verdict != "ok":
            raise InputError(f"{spec} fails on the simplest program ({outcome})")
    version = spec.target.versions()[spec.target.packages[0]]
    return Message("result", {"version": version if spec.target.extra else ""})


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
