import random

import pytest
import torch

from corpus.program import Call, Input, Program, Ref
from corpus.program.eager import evaluate
from reducer.driver import search
from reducer.moves import Ladder, Language
from reducer.order import fingerprint, size


def chain(length, components):
    rng = random.Random(0)
    names = [
        components.get(at) or rng.choice(["sin", "tanh", "neg", "abs"]) for at in range(length)
    ]
    calls = [
        Call(f"v{at + 1}", f"aten.{name}.default", (Ref(f"v{at}"),))
        for at, name in enumerate(names)
    ]
    x = torch.randn(4, 8, generator=torch.Generator().manual_seed(0))
    return Program((Input("v0", (x,)),), tuple(calls), (Ref(f"v{length}"),))


def erf_feeds_atan(program):
    tainted = set()
    for call in program.calls:
        if call.operator == "erf" or any(ref.name in tainted for ref in call.refs()):
            tainted.add(call.name)
    return any(call.operator == "atan" and call.name in tainted for call in program.calls)


def far_apart(length):
    return chain(length, {length // 10: "erf", length * 9 // 10: "atan"})


def judge(batch):
    return [erf_feeds_atan(each) for each in batch]


def test_checks_grow_with_the_logarithm_of_the_length():
    short, long = search(far_apart(200), judge), search(far_apart(2000), judge)
    for reduction in (short, long):
        assert [call.operator for call in reduction.program.ops] == ["erf", "atan"]
    assert short.checks <= 40
    assert long.checks <= 2 * short.checks


@pytest.mark.parametrize("width", [1, 4])
def test_the_judge_sees_only_new_valid_candidates_in_batches_of_at_most_width(width):
    batches = []
    start = far_apart(40)
    reduction = search(start, lambda batch: batches.append(batch) or judge(batch), width=width)
    seen = [each for batch in batches for each in batch]
    assert max(map(len, batches)) == width
    assert len({fingerprint(each) for each in [start, *seen]}) == reduction.checks + 1
    assert all(evaluate(each).outputs for each in seen)
    assert (len(reduction.program.ops), reduction.finished) == (2, True)


def test_progress_only_ever_shows_a_smaller_failing_program():
    shown = []
    reduction = search(far_apart(40), judge, on_progress=lambda *step: shown.append(step))
    sizes = [size(best) for best, _, _ in shown]
    assert sizes == sorted(sizes, reverse=True)
    assert all(erf_feeds_atan(best) for best, _, _ in shown)
    assert shown[0][2] == "cut_tail"
    assert shown[-1][:2] == (reduction.program, reduction.checks)


def test_no_time_leaves_the_program_as_it_was():
    start = far_apart(40)
    reduction = search(start, judge, seconds=0)
    assert (reduction.program, reduction.checks, reduction.finished) == (start, 0, False)


@pytest.mark.parametrize("width", [1, 3])
def test_the_driver_takes_other_passes_and_another_language(width):
    def shorten(program):
        def build(count):  # only even lengths exist
            return None if count % 2 else Program((), program.calls[:count], program.outputs)

        yield Ladder("length", range(1, len(program.calls)), build, bold=True)

    start = Program((), (Call("a", "onnx.Relu.14"),) * 1000, (Ref("a"),))
    language = Language(lambda p: (len(p.calls),), lambda p: len(p.calls), lambda p: frozenset())
    reduction = search(
        start,
        lambda batch: [len(each.calls) >= 37 for each in batch],
        width=width,
        passes=[shorten],
        language=language,
    )
    assert len(reduction.program.calls) == 38
