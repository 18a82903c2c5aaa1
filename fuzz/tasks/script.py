"""Judges sent scripts, each in a worker that was started with the script's own environment."""

from __future__ import annotations

from dataclasses import replace

from fuzz import targets
from fuzz.confinement.run import confine_worker, means
from fuzz.oracle.executor import Executor
from fuzz.scripts.asking import Ask, Judged
from fuzz.scripts.judge import judge_script
from fuzz.scripts.script import Script
from fuzz.targets import Spec, export
from fuzz.targets.dynamo import INDUCTOR
from fuzz.tasks.requests import JudgeScript
from fuzz.workers.client import Worker
from fuzz.workers.serve import Channel

_workers: dict[frozenset[tuple[str, str]], Worker] = {}
_MOST_WORKERS = 2


def run(request: JudgeScript, executor: Executor, channel: Channel) -> Judged:
    return _judge_here(Script(request.text, request.path, request.arguments), request.ask, executor)


def _judge_here(script: Script, ask: Ask, executor: Executor) -> Judged:
    if script.uses_dynamo:
        needs_inductor = "inductor" in script.code or "backend" not in script.code
        spec = targets.parse("inductor" if needs_inductor else "dynamo:aot_eager")
        # Every run puts hooks on Inductor, whose import takes seconds.
        executor.load(replace(spec, target=replace(spec.target, imports=INDUCTOR.imports)))
    if ask.triton:
        executor.load(Spec(INDUCTOR, ask.triton))
    for target in [*script.compilers, *([export.TARGET] if script.exports else [])]:
        if all(target.versions().values()):
            executor.load(Spec(target, {}))
    if ask.warm and "torch" in script.packages:
        executor.warm_up()
    return judge_script(script, ask, executor)


def judge(script: Script, ask: Ask, executor: Executor) -> Judged:
    """A variable may be read when torch is imported, which this worker has done already."""
    if not (environment := script.environment):
        return _judge_here(script, ask, executor)
    key = frozenset(environment.items())
    first = confine_worker if executor.limits.confined and means() else None
    worker = _workers[key] = (
        _workers.pop(key) if key in _workers else Worker(None, environment, first)
    )
    while len(_workers) > _MOST_WORKERS:
        _workers.pop(next(iter(_workers))).stop()
    request = JudgeScript(script.text, script.path, ask, executor.limits, script.arguments)
    return worker.ask(request, on_heartbeat=executor.heartbeat)


def as_sent(script: Script, spec: Spec | None, executor: Executor) -> tuple[Judged, Ask] | None:
    """The verdict on the whole script, unless `spec` is a compiler that it cannot be run with."""
    name = spec.target.name if spec else ""
    backend = name.removeprefix("dynamo:") if name.startswith(("inductor", "dynamo:")) else ""
    is_plain = spec is None or spec.shortened().chosen.keys() <= {"frontend", "exporter"}
    own = [each.name for each in script.compilers] + (["export"] if script.exports else [])
    takes_it = bool(backend) or (name == "aotinductor" and "aoti_" in script.code)
    if spec and not (takes_it and script.uses_dynamo) and not (name in own and is_plain):
        return None
    ask = Ask(settings={"freezing": True} if spec and spec.options.get("freezing") == "on" else {})
    ask = replace(ask, triton=spec.options) if spec and spec.is_interpreted else ask
    judged = judge(script, replace(ask, measures=True), executor)
    is_dynamos = judged.target.startswith(("inductor", "dynamo:"))
    if spec and judged.target.partition(",")[0] not in ("", name) and not (takes_it and is_dynamos):
        return (judged, ask) if judged.outcome.is_bug and name in own and judged.calls else None
    # A script may bring a backend of its own to Inductor's stack, and is then about that.
    is_about_it = backend == "inductor" and judged.outcome.verdict != "ok"
    if backend and judged.target not in ("", name) and not is_about_it:
        ask = replace(ask, backend=backend)
        judged = judge(script, replace(ask, measures=True), executor)
    return judged, ask
