import pytest
import torch
from hypothesis import find, given, settings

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
