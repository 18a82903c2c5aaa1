import pytest
import torch
from hypothesis import find, given, seed, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from torch.utils._python_dispatch import TorchDispatchMode

import fuzz
from corpus.program.eager import evaluate
from fuzz.generator.strategy import programs

SEEDED = settings(database=None, derandomize=True, deadline=None)


def test_the_strategy_passes_the_health_checks_and_varies():
    seen = []

    @SEEDED
    @given(programs())
    def runs(program):
        assert evaluate(program).outputs
        seen.append(tuple(call.op for call in program.ops))

    runs()
    assert len(set(seen)) >= 30


def test_a_failure_shrinks_to_the_op_that_causes_it():
    def has_cat(program):
        return any(call.operator == "cat" for call in program.ops)

    program = find(programs(ops=["add", "cat", "relu", "sum"], max_ops=6), has_cat, settings=SEEDED)
    assert len(program.ops) == 1
    assert program.elements <= 8
    assert program.inputs[0].value().dtype == torch.float32


def test_a_failure_is_shown_as_a_script():
    @SEEDED
    @given(programs(ops="relu", dtypes=[torch.float64], max_ops=1))
    def fails(program):
        raise AssertionError

    with pytest.raises(AssertionError) as failure:
        fails()
    assert "return F.relu(x)" in "\n".join(failure.value.__notes__)


def _loses_tanh(module, example_inputs, dynamic_shapes):
    class Wrong(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            return (torch.cos if op is torch.ops.aten.tanh.default else op)(*args, **kwargs or {})

    def compiled(*inputs):
        with Wrong():
            return module(*inputs)

    return compiled


def test_the_reducer_cuts_a_failure_down_to_one_op_even_when_it_comes_from_the_database():
    seen = []

    @settings(deadline=None, database=InMemoryExampleDatabase())
    @seed(1)
    @given(programs(ops=["add", "tanh", "mul", "cat", "sum"]))
    def agrees(program):
        seen.append(program)
        assert not fuzz.check(program, _loses_tanh).is_bug

    for _ in range(2):
        with pytest.raises(AssertionError):
            agrees()
        assert [call.operator for call in seen[-1].ops] == ["tanh"]
        assert seen[-1].elements == 1


def test_what_a_test_draws_beside_a_program_shrinks_too_and_the_settings_hold():
    seen = []

    @SEEDED
    @given(
        st.integers(0, 1000), programs(ops=["add", "relu"], dtypes="float64", min_ops=2, max_ops=5)
    )
    def fails(number, program):
        seen.append((number, program))
        assert number < 10 or "relu" not in [call.operator for call in program.ops]

    with pytest.raises(AssertionError):
        fails()
    number, program = seen[-1]
    assert (number, len(program.ops), program.inputs[0].value().dtype) == (10, 2, torch.float64)
