from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import fuzz
import reducer
from corpus.aten.play import in_eager
from corpus.case import load_case
from corpus.leaves import tensor_leaves
from corpus.printer import print_case, scenario, to_case
from corpus.printer.snippets import SNIPPETS
from corpus.printer.snippets.stored import STORED
from corpus.printer.words import surroundings_of
from corpus.program import Block, Call, CallerStep, Input, Program, Ref, codec
from corpus.tensors import identical
from fuzz import targets
from fuzz.findings.details import Known
from fuzz.generator.settings import OPTIONAL_FEATURES, Settings
from fuzz.generator.stream import Stream
from fuzz.oracle.judge import judge, judge_program
from fuzz.steering.known import Triggers, recognise
from fuzz.targets.plugin import function_target
from fuzz.triage.cause import plain_key
from fuzz.triage.traits import sites, trigger_of
from reducer.stand_ins import STAND_IN, with_stand_ins

YARDSTICK = Path(__file__).parents[3] / "benchmarks" / "yardstick"
X = Ref("x")
DRAWING = """\
import torch
import torch.nn.functional as F
class Model(torch.nn.Module):
    def forward(self, x):
        x = x + 4096 - 4096
        return {}
def get_inputs(): return [torch.linspace(0.1, 0.9, 40)]
def scenario(model, compiled):
    torch.manual_seed(0)
    return {{"output": compiled(*get_inputs())}}
"""


def one_call(op, *args, x=(0.5, -1.0, 2.0), acts=("gradient",), blocks=()):
    call = Call("y", op, (X, *args), blocks=tuple(map(Block, blocks)))
    acts = tuple(CallerStep(each, "x") for each in acts)
    return Program((Input("x", (torch.tensor(x),)),), (call,), (Ref("y"),), acts)


def with_slope(slope):
    """A target whose forward pass is right, and whose gradient is that function of its input."""

    def build(module, *_):
        def run(x):
            return module(x).detach() + (x - x.detach()) * slope(x.detach())

        return run

    return build


@pytest.fixture(scope="module")
def programs():
    stream = Stream(Settings(with_features=tuple(OPTIONAL_FEATURES), max_ops=8))
    return [stream.program(3, index) for index in range(150)]


def test_every_feature_is_drawn_and_none_by_default(programs):
    drawn = {feature for each in programs for feature in surroundings_of(each).values()}
    assert drawn >= {"gradients", "aliases", "calls", "python", "control-flow", "errors"}
    assert all(Stream().program(3, index).is_flat for index in range(100))


def test_a_correct_target_raises_no_alarm(programs):
    verdicts = [fuzz.check(each, f"{YARDSTICK}/correct.py:target") for each in programs]
    assert [each.detail for each in verdicts if each.is_bug] == []
    assert verdicts.count("ok") >= 140


def test_the_stored_program_and_the_printed_file_play_alike(programs):
    for program in (each for each in programs if not each.is_flat):
        source = print_case(codec.loads(codec.dumps(program))).source
        assert source == print_case(program).source
        read, live = (
            in_eager(c.scenario) for c in (load_case(Path("a.py"), source), to_case(program))
        )
        names = [name for name in live if "dropout" not in name]
        pairs = zip(
            *(tensor_leaves([each[n] for n in names]) for each in (read, live)), strict=True
        )
        assert read.keys() == live.keys() and all(identical(*pair) for pair in pairs)


@pytest.mark.parametrize("name", [*SNIPPETS, *STORED])
def test_a_snippet_keeps_the_shape_and_the_dtype(name):
    x = torch.linspace(-1, 1, 6, dtype=torch.float64).view(2, 3)
    program = replace(one_call(f"python.{name}", X), inputs=(Input("x", (x,)),))
    out = in_eager(to_case(program).scenario)
    shown = out.get("output 0", x)
    assert (shown.shape, shown.dtype) == (x.shape, x.dtype) and len(out) > 1


def test_a_gradient_may_be_anything_at_a_kink_and_nowhere_else():
    program = one_call("aten.relu.default", x=(0.0, -1.0, 2.0))
    assert fuzz.check(program, with_slope(lambda x: (x >= 0).float())) == "ok"
    verdict = fuzz.check(program, with_slope(lambda x: (x > 0) * 1.001))
    assert verdict == "mismatch" and "gradient of x" in verdict.detail


def test_no_gradient_is_not_a_gradient_of_zeros():
    program = one_call("aten.sin.default", blocks=["no_grad"])
    verdict = fuzz.check(program, with_slope(torch.zeros_like))
    assert verdict == "mismatch" and "expected None" in verdict.detail


def key(program, outcome):
    return plain_key(SimpleNamespace(program=program, outcome=outcome))


def test_zeros_for_no_gradient_are_one_bug_whatever_the_op():
    spec = targets.Spec(function_target(with_slope(torch.zeros_like)), {})
    first, second = (one_call(f"aten.{op}.default", blocks=["no_grad"]) for op in ("sin", "exp"))
    outcome, other = judge_program(first, spec), judge_program(second, spec)
    assert key(first, outcome) == key(second, other)
    known = Known("a/0", outcome.signature, trigger_of(sites(first)))
    assert recognise(second, other, Triggers([known]), None) == (["a/0"], None)
    ones = targets.Spec(function_target(with_slope(torch.ones_like)), {})
    assert judge_program(first, ones).signature != outcome.signature


def test_outputs_without_a_gradient_are_unsupported():
    def detached(module, *_):
        return lambda x: module(x).detach()

    assert fuzz.check(one_call("aten.sin.default"), detached) == "unsupported"


def test_eager_is_held_to_finite_differences(monkeypatch):
    program, sin = one_call("aten.sin.default"), torch.Tensor.sin
    assert fuzz.check(program, "eager") == "ok"
    monkeypatch.setattr(torch.Tensor, "sin", lambda x: sin(x).detach() + x - x.detach())
    assert "finite differences" in fuzz.check(program, "eager").detail


@pytest.mark.parametrize(
    ("draw", "is_judged"),
    [
        ("F.dropout(x, 0.5)", True),
        ("x * torch.rand_like(x)", True),
        ("torch.native_dropout(x, 0.5, True)[0]", False),  # what `F.dropout` is on CUDA
        ("torch.native_dropout(x, 0.5, None)[0]", False),
        ("torch.normal(x, 1.0)", False),
    ],
)
def test_a_seeded_draw_is_judged_only_if_it_reads_no_operand(draw, is_judged, tmp_path):
    (file := tmp_path / "case.py").write_text(DRAWING.format(draw))

    def verdict(compile):
        target = replace(function_target(compile), features=("seeded draws",))
        return judge(load_case(file), targets.Spec(target, {}), lambda stage: None).verdict

    def draws_others(module, *_):
        return lambda x: (torch.rand(1), module(x))[1]

    def rounds_less(module, *_):
        return lambda x: eval(draw, {"torch": torch, "F": torch.nn.functional, "x": x})

    assert verdict(rounds_less) != "mismatch"
    assert (verdict(draws_others) == "mismatch") == is_judged


def test_the_masks_of_a_dropout_must_agree():
    program = one_call("python.dropout_mask", x=[0.5] * 400)

    def draws_others(module, *_):
        return lambda x: (torch.rand(1), module(x))[1]

    def redraws(module, *_):
        def run(x):
            second = module(x)
            return module(x).detach() + (second - second.detach())

        return run

    assert fuzz.check(program, draws_others) == "ok"
    assert "mask" in fuzz.check(program, redraws).detail


@pytest.mark.parametrize(
    ("file", "fault", "feature", "needs"),
    [
        ("backward", "gelu_approximation_forgotten", "gradients", "backward pass"),
        ("surroundings", "same_tensor_taken_for_two", "aliases", "same tensor"),
        ("surroundings", "flag_has_no_guard", "calls", "other flag"),
        ("surroundings", "cond_takes_the_true_branch", "control-flow", "cond"),
        ("surroundings", "index_is_not_checked", "errors", "eager rejects"),
    ],
)
def test_a_planted_fault_is_found_and_reduced_to_what_it_needs(file, fault, feature, needs):
    target = f"{YARDSTICK}/{file}.py:target,only={fault}"
    ops = ["gelu", "mul", "add", "index_select", "clone", "select"]
    features = (feature, "options", "inplace")
    stream = Stream(Settings(ops=ops, dtypes=["float32"], features=features, max_ops=4))
    drawn = (stream.program(1, index) for index in range(200))
    failing = next(each for each in drawn if fuzz.check(each, target) == "mismatch")
    small = reducer.reduce(failing, lambda each: fuzz.check(each, target) == "mismatch")
    assert len(small.ops) <= 2 and any(needs in words for words in surroundings_of(small))


def test_a_forward_fault_loses_its_backward_pass():
    program = one_call(
        "aten.tril.default", 1, x=[[1.0, 2.0], [3.0, 4.0]], acts=("gradient", "second call")
    )
    target = f"{YARDSTICK}/faulty.py:target,only=diagonal_ignored"
    assert reducer.reduce(program, lambda each: fuzz.check(each, target).is_bug).is_flat


@pytest.mark.parametrize(("slope", "is_any"), [(torch.zeros_like, True), (None, False)])
def test_an_op_gives_way_to_a_stand_in_only_if_it_is_not_at_fault(slope, is_any):
    target = with_slope(slope) if slope else f"{YARDSTICK}/backward.py:target"
    program = one_call("aten.leaky_relu.default", 0.5)

    def judge(batch):
        return [fuzz.check(each, target) == "mismatch" for each in batch]

    assert judge([program]) == [True]
    assert with_stand_ins(program, judge).calls[0].name.startswith(STAND_IN) == is_any


def test_a_backward_pass_keeps_an_output_when_all_come_from_an_unused_call(program_of):
    program = program_of(lambda x: x.unbind(), torch.ones(2, 2))
    acts = (
        ("gradient", program.inputs[0].name),
        (scenario.UNUSED, program.outputs[0].name),
        (scenario.TWICE, ""),
    )
    assert (
        fuzz.check(replace(program, acts=tuple(CallerStep(*each) for each in acts)), "eager")
        == "ok"
    )


def test_a_scenario_that_does_not_seed_leaves_its_draws_open(tmp_path):
    text = DRAWING.format("torch.rand_like(x)").replace("torch.manual_seed(0)", "pass")
    (file := tmp_path / "case.py").write_text(text)
    target = function_target(lambda module, *_: lambda x: (torch.rand(1), module(x))[1])
    spec = targets.Spec(replace(target, features=("seeded draws",)), {})
    assert judge(load_case(file), spec, lambda stage: None).verdict == "unstable"


def test_a_program_that_writes_its_weights_is_left_as_it_was():
    weight = Input("w", (torch.ones(2),), role="buffer")
    calls = (Call("y", "aten.add_.Tensor", (Ref("w"), X)),)
    program = Program((Input("x", (torch.ones(2),)), weight), calls, (Ref("y"),))
    assert judge_program(program, targets.parse("llvm")).verdict == "ok"
    assert weight.value().tolist() == [1, 1]
