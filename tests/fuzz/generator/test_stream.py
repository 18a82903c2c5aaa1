import hashlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch

from corpus.aten.capture import capture
from corpus.case import load_case
from corpus.printer import print_case
from corpus.program import schema
from corpus.program.eager import evaluate, execute, tensors_in
from corpus.program.edit import prune, written_inputs
from fuzz.generator import FEATURES, Settings
from fuzz.generator.stream import Guide, Stream, bury, operators
from fuzz.generator.table import operator_name


def sample(count, guide=None, **settings):
    stream = Stream(Settings(**settings))
    return [stream.program(0, index, guide) for index in range(count)]


def used(programs):
    return Counter(operator_name(call.op) for each in programs for call in each.ops)


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.fixture(scope="module")
def programs():
    return sample(600)


def test_programs_run_at_every_binding_without_dead_code(programs):
    for program in programs:
        assert 1 <= len(program.ops) <= Settings.max_ops
        assert len(prune(program).calls) == len(program.calls)
        for binding in range(program.bindings):
            assert evaluate(program, binding).outputs


def test_few_programs_return_nan_or_infinity(programs):
    finite = [all(x.isfinite().all() for x in evaluate(each).outputs) for each in programs]
    assert 0 < finite.count(False) <= 0.15 * len(programs)


def test_an_empty_einsum_is_one_that_eager_would_also_run_with_elements():
    settings = {"ops": ("einsum",), "dtypes": ("int32",), "features": ("empty",), "max_ops": 1}
    empty = 0
    for program in sample(300, **settings):
        values = evaluate(program).values
        for call in (each for each in program.ops if each.operator == "einsum"):
            operands = [values[ref.name] for ref in call.args[1]]
            empty += not all(x.numel() for x in operands)
            torch.einsum(call.args[0], *(x.new_ones([n or 2 for n in x.shape]) for x in operands))
    assert empty


@pytest.mark.slow
def test_every_declared_operator_can_be_drawn():
    assert len(operators()) >= 500
    for name in operators():
        assert set(used(sample(2, ops=(name,), max_ops=2, with_features=("complex",)))) == {name}


def test_the_printed_script_gives_the_same_results(programs):
    for program in programs[:250]:
        case = load_case(Path("printed.py"), print_case(program).source)
        for binding in range(len(case.bindings)):
            with torch.no_grad():
                results = tensors_in(case.module(*case.inputs(binding)))
            assert_same(results, list(evaluate(program, binding).outputs))


def test_printing_and_capturing_again_keeps_the_results():
    for program in sample(40, max_ops=10) + sample(15, max_ops=6, features=tuple(FEATURES)):
        again = capture(load_case(Path("printed.py"), print_case(program).source))
        assert again.bindings == program.bindings
        for binding in range(program.bindings):
            first, second = evaluate(program, binding), evaluate(again, binding)
            assert_same(second.outputs, first.outputs)
            assert_same(second.arguments, first.arguments)


def test_a_program_depends_on_its_seed_and_index_alone(programs):
    script = (
        "import hashlib; from fuzz.generator.stream import Stream; s = Stream();"
        "texts = [repr(s.program(0, i)) for i in reversed(range(40))][::-1];"
        "print(hashlib.sha256(''.join(texts).encode()).hexdigest())"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    other = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    here = "".join(map(repr, programs[:40]))
    assert other.stdout.decode().strip() == hashlib.sha256(here.encode()).hexdigest()
    assert repr(Stream().program(1, 0)) != repr(programs[0])


def test_writes_avoid_weights_expanded_memory_and_their_own_source():
    writes = 0

    def step(call, args, kwargs):
        nonlocal writes
        if schema.written(call) and args[0].numel():
            writes += 1
            destination, *sources = tensors_in(args)
            assert all(
                s or n == 1 for n, s in zip(destination.shape, destination.stride(), strict=True)
            )
            address = destination.untyped_storage().data_ptr()
            assert all(each.untyped_storage().data_ptr() != address for each in sources)
        return execute(call, args, kwargs)

    for program in sample(200, features=("inplace", "weights", "strided", "templates")):
        evaluate(program, step=step)
        assert written_inputs(program) <= {each.name for each in program.arguments}
    assert writes > 200


SIGNS = {
    "dynamic": lambda p: p.is_dynamic,
    "autocast": lambda p: any(call.autocast for call in p.calls),
    "inplace": lambda p: any(schema.written(call) for call in p.calls),
    "weights": lambda p: len(p.arguments) < len(p.inputs),
    "strided": lambda p: any(not each.value().is_contiguous() for each in p.inputs),
    "empty": lambda p: any(not each.value().numel() for each in p.inputs),
    "nonfinite": lambda p: any(not each.value().isfinite().all() for each in p.inputs),
    "data-dependent": lambda p: any(c.operator in ("nonzero", "masked_select") for c in p.calls),
}


@pytest.mark.parametrize("feature", SIGNS)
def test_a_feature_shows_only_when_allowed(feature):
    assert any(map(SIGNS[feature], sample(20, features=(feature,))))
    assert not any(map(SIGNS[feature], sample(100, exclude_features=(feature,))))


def test_settings_bound_the_ops_dtypes_and_sizes():
    ops = ("add", "cat", "relu", "sum")
    drawn = sample(60, ops=ops, dtypes=("float64",), min_ops=5, max_ops=5, max_elements=40)
    assert set(used(drawn)) == set(ops)
    for program in drawn:
        assert len(program.ops) == 5
        for tensor in tensors_in(list(evaluate(program).values.values())):
            assert tensor.dtype == torch.float64
            assert tensor.numel() <= 40
    assert not used(sample(60, exclude_ops=("add", "aten.cat.default"))).keys() & {"add", "cat"}


def test_a_guide_lowers_the_odds_of_an_op_or_of_one_of_its_dtypes():
    guide, settings = Guide(), {"ops": ("add", "neg", "abs"), "dtypes": ("float32", "int64")}
    guide.avoid("aten.add.Tensor", None, 0)
    guide.avoid("neg", "float32", 0)
    drawn = sample(80, guide, **settings)
    assert set(used(drawn)) == {"neg", "abs"}
    negated = {
        evaluate(p).values[c.name].dtype for p in drawn for c in p.ops if c.operator == "neg"
    }
    assert negated == {torch.int64}
    guide.avoid("add", None, 0.1)
    assert 0 < used(sample(80, guide, **settings))["add"] < used(sample(80, **settings))["add"] / 2


def test_a_guide_that_forbids_everything_is_set_aside():
    guide = Guide()
    guide.avoid("relu", None, 0)
    assert set(used(sample(1, guide, ops=("relu",)))) == {"relu"}


@pytest.mark.parametrize("budget", [1024, 5000, 1 << 20])
def test_large_programs_fill_their_budget_with_few_ops(budget):
    for program in sample(30, large_bytes=budget):
        assert 1 <= len(program.ops) <= 3
        assert budget / 4 <= sum(each.value().nbytes for each in program.inputs) <= budget
        assert evaluate(program).outputs[0].numel()


def test_burying_adds_ops_and_leaves_the_results_alone(programs):
    for seed, program in enumerate(programs[:25]):
        buried = bury(program, 30, seed)
        assert len(buried.ops) == len(program.ops) + 30
        for binding in range(program.bindings):
            expected = evaluate(program, binding).outputs
            assert_same(evaluate(buried, binding).outputs[: len(expected)], expected)
