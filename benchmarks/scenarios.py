"""False alarms, cost and reach of the features that go beyond one forward call."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch

from corpus.aten.play import in_eager
from corpus.printer import to_case
from corpus.program import PYTHON, Program, Ref, edit
from fuzz import targets
from fuzz.generator.settings import OPTIONAL_FEATURES, Settings
from fuzz.generator.stream import Stream
from fuzz.generator.table import operator_name
from fuzz.oracle.judge import judge_program
from fuzz.targets.plugin import function_target

CORRECT = f"{Path(__file__).parent}/yardstick/correct.py:target"
TRAINING, EVERYTHING = ("gradients",), tuple(OPTIONAL_FEATURES)


def programs(features: tuple[str, ...], count: int, seed: int) -> list[tuple[int, Program]]:
    """With gradients alone, only those that train count."""
    stream, found, index = Stream(Settings(with_features=features)), [], 0
    while len(found) < count:
        program, index = stream.program(seed, index), index + 1
        found += [(index - 1, program)] * (features != TRAINING or program.trains)
    return found


def alarms(name: str, spec: targets.Spec, drawn: list[tuple[int, Program]]) -> None:
    verdicts: Counter[str] = Counter()
    for index, program in drawn:
        outcome = judge_program(program, spec)
        verdicts[outcome.verdict] += 1
        if outcome.is_bug:
            print(f"  program {index}: {outcome}"[:240], flush=True)
    share = verdicts["unstable"] / len(drawn)
    print(f"{name}: {dict(verdicts)}, {share:.2%} unstable", flush=True)


def differentiated(program: Program) -> set[str]:
    """The operators whose result's gradient is asked for and passed on to a leaf."""
    scenario, found = to_case(program).scenario, set()
    if scenario is None or not any(
        v is not None for k, v in in_eager(scenario).items() if "grad" in k
    ):
        return set()
    needs, values = (
        {act.on for act in program.acts if act.kind == "gradient"},
        edit.observe(program),
    )
    for call in program.ops:
        results = values[Ref(call.name)]
        first = results[0] if isinstance(results, tuple | list) else results
        is_smooth = torch.is_tensor(first) and first.is_floating_point()
        is_stopped = call.blocks or call.operator.endswith("_like") or "new_" in call.operator
        if is_smooth and not is_stopped and needs & {ref.name for ref in call.refs()}:
            needs.update([call.name] * (call.operator != "detach"))
    live = {ref.name for ref in program.outputs} & needs
    for call in reversed(program.ops):
        if call.name in live:
            live |= {ref.name for ref in call.refs()} & needs
            found.update([operator_name(call.op)] * (call.namespace != PYTHON))
    return found


def cost(drawn: list[tuple[int, Program]], target: str) -> None:
    spec, seconds = targets.parse(target), [0.0, 0.0]
    spec.target.load()
    judge_program(drawn[-1][1], spec)  # the first compile pays for the compiler's start-up
    for _, program in drawn[:-1]:
        calls = tuple(replace(call, blocks=()) for call in program.calls)
        for at, each in enumerate((replace(program, acts=(), calls=calls), program)):
            started = sum(os.times()[:4])
            judge_program(each, spec)
            seconds[at] += sum(os.times()[:4]) - started
    print(
        f"{Path(target).name}: with its backward pass {seconds[1] / seconds[0]:.2f} times the cost"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--costed", type=int, default=300, help="programs, for the cost")
    parser.add_argument("--seed", type=int, default=2461)
    parser.add_argument("--part", choices=("training", "everything", "cost"), action="append")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    parts, correct = arguments.part or ("training", "everything"), targets.parse(CORRECT)
    if "training" in parts:
        drawn = programs(TRAINING, arguments.count, arguments.seed)
        alarms("training, the correct target", correct, drawn)
        names = set[str]().union(*(differentiated(each) for _, each in drawn[:3000]))
        print(f"{len(names)} operators are differentiated in {len(drawn[:3000])} programs")
    if "everything" in parts:
        drawn = programs(EVERYTHING, arguments.count, arguments.seed)
        alarms("every feature, the correct target", correct, drawn)
        itself = targets.Spec(function_target(lambda module, *_: module), {})
        alarms("every feature, eager against itself", itself, drawn)
    if "cost" in parts:
        drawn = programs(TRAINING, arguments.costed, arguments.seed)
        cost(drawn, CORRECT)
        cost(drawn[:25], "inductor")
