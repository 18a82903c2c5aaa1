"""What the judge sees: small wrong compilers, and a seeded part of `benchmarks/sight.py`."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

import fuzz
from corpus import intake
from fuzz import targets
from fuzz.oracle.judge import judge
from fuzz.oracle.verdict import HALF_SUMS, STALE_VALUES

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "sight.py"
TRAINING = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return (x.tanh()[:3] @ torch.arange(12.0).view(3, 4).cos()).amax(0, keepdim=True)
def get_inputs():
    return [torch.tensor([0.3, -0.7, 1.1, 2.0], requires_grad=True)]
training = True
def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    {}
    return {{"gradient of x": x.grad}}
"""


@pytest.fixture(scope="module")
def sight():
    return SimpleNamespace(**runpy.run_path(str(BENCHMARK)))


@pytest.fixture
def outcome(unseen):
    def of(case, target):
        spec = targets.parse(target if target == "eager" else f"{unseen}/targets.py:{target}")
        return judge(intake.read(unseen / f"{case}.py").case, spec, lambda stage: None)

    return of


@pytest.mark.parametrize(
    ("case", "target", "words"),
    [
        ("linear_bfloat16", "linear_gives_zeros", "64 of 64 elements"),
        ("linear_autocast", "linear_gives_zeros", "of 64 elements"),
        ("linear_bfloat16", "linear_is_negated", "64 of 64 elements"),
        ("relu_at_zero", "nan_gradient_at_zero", "got nan"),
        ("branches_on_data", "keeps_the_first_size", "at the other sizes"),
        ("returns_range", "wrong_range", "range(0, 99)"),
        ("tanh", "folds_its_inputs", "on other input values"),
        ("uniform", "random_is_zero", "random numbers"),
        ("dropout", "dropout_drops_all", "random numbers"),
        ("clones", "clone_is_skipped", "shared with input 0"),
        ("makes_contiguous", "contiguous_is_skipped", "not contiguous"),
    ],
)
def test_a_plainly_wrong_compiler_is_seen(outcome, case, target, words):
    found = outcome(case, target)
    assert found.verdict == "mismatch" and words in found.detail
    assert outcome(case, "eager").verdict == "ok"


def test_kept_values_are_one_finding_whatever_the_ops(outcome):
    assert outcome("tanh", "folds_its_inputs").signature == STALE_VALUES


def test_real_layers_in_both_directions(sight):
    tally, said = sight.Tally(), []
    for subject in sight.real_layers(7, ["linear 256", "batch norm"]):
        tally.add(subject, said.append)
    assert said == []
    assert sum(each["mismatch"] for each in tally.wrong.values()) >= 80
    assert set(tally.right) == {"ok"}


def test_generated_programs_in_both_directions(sight):
    tally = sight.Tally()
    for subject in sight.generated(7, 5):
        tally.add(subject, print)
    flagged = sum(each["mismatch"] for each in tally.wrong.values())
    assert flagged >= 0.9 * sum(each.total() for each in tally.wrong.values()) > 50
    assert not any(each["ok"] for (_, name), each in tally.wrong.items() if name == "zeros")
    assert set(tally.right) <= {"ok", "unstable"}


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_summing_in_half_is_reported_as_that_unless_it_is_declared(sight, precision):
    case = sight.layers.case_of("linear 256", precision, False, 7)
    subject = sight.Subject("", precision, case)
    found = subject.on(sight.arithmetic.sums_in_half)
    assert found.signature == HALF_SUMS and found.error > 4

    def declared(*args):
        return sight.arithmetic.sums_in_half(*args)

    declared.opsift = {"sums_in_half": True}
    assert subject.on(declared).verdict == "ok"


def instead(function):
    return lambda *_: function


@pytest.mark.parametrize("draw", [torch.rand_like, lambda x: F.dropout(x, 0.1)])
def test_a_few_random_numbers_may_not_all_be_zero(program_of, draw):
    program = program_of(draw, torch.ones(12))
    assert fuzz.check(program, instead(torch.zeros_like)) == "mismatch"
    assert not fuzz.check(program, instead(lambda x: (torch.rand(1), draw(x))[1])).is_bug


def test_the_index_of_a_tie_points_at_an_equal_element(program_of):
    program = program_of(lambda x: x.median(0).indices, torch.tensor([3.0, 1.0, 3.0, 3.0, 9.0]))

    def last(x):
        return (x == x.median()).nonzero()[-1, 0]

    assert fuzz.check(program, instead(last)) == "ok"
    assert fuzz.check(program, instead(torch.argmin)) == "mismatch"


def test_an_op_at_the_edge_of_its_domain_still_rounds(program_of):
    def loss(x):
        return F.binary_cross_entropy(x, torch.ones(64), torch.full((64,), 7.968691))

    program = program_of(loss, torch.zeros(64))
    assert fuzz.check(program, instead(lambda x: loss(x) * (1 - 9e-7))) == "ok"
    assert fuzz.check(program, instead(lambda x: loss(x) * (1 - 1e-4))) == "mismatch"


def test_what_is_open_in_place_follows_from_the_operand_before_the_write(program_of):
    def with_poles(x, at):
        return x.polygamma_(1).masked_fill_(at, torch.inf)

    program = program_of(lambda x: x.polygamma_(1), torch.tensor([-1.0, 2.0, 3.0, 4.0]))
    assert fuzz.check(program, instead(lambda x: with_poles(x, x == -1))) == "ok"
    assert fuzz.check(program, instead(lambda x: with_poles(x, x < 3))) == "mismatch"


def test_the_median_of_no_integers_is_open(program_of):
    program = program_of(torch.median, torch.ones(0, dtype=torch.int64))
    assert not fuzz.check(program, instead(torch.sum)).is_bug


def test_a_function_of_booleans_is_judged(program_of):
    program = program_of(torch.sin, torch.tensor([True, False, True]))
    assert fuzz.check(program, instead(lambda x: -x.sin())) == "mismatch"


def test_an_op_that_autocast_leaves_alone_keeps_its_precision(program_of):
    def norm(x):
        with torch.autocast("cpu", torch.bfloat16):
            return torch.linalg.vector_norm(x)

    program = program_of(norm, torch.linspace(-1, 2, 50))
    assert fuzz.check(program, instead(lambda x: norm(x) * 1.001)) == "mismatch"


def test_a_result_that_is_far_off_is_not_ok_even_if_rounding_may_explain_it(program_of):
    def steps(x):
        return (x.tanh() * 64).floor() - 60

    program = program_of(steps, torch.tensor([2.2], dtype=torch.bfloat16))
    verdict = fuzz.check(program, instead(lambda x: steps(x) * 1.5))
    assert verdict == "unstable" and "far off" in verdict.detail


@pytest.mark.parametrize(
    "step",
    [
        "out.sum().backward()",
        "out.sum().backward(); torch.optim.Adam([x]).step(); compiled(x).sum().backward()",
    ],
)
def test_a_gradient_is_judged_through_a_maximum_a_vector_and_adam(sight, tmp_path, step):
    (path := tmp_path / "case.py").write_text(TRAINING.format(step))
    subject = sight.Subject("", "", intake.read(path).case)
    assert subject.on(sight.arithmetic.WRONG["negated"]).verdict == "mismatch"
    assert subject.on(sight.RIGHT["every freedom"]).verdict == "ok"
