from pathlib import Path

import pytest

import fuzz
from fuzz.generator import Settings
from fuzz.generator.stream import Stream

YARDSTICK = Path(__file__).parents[3] / "benchmarks" / "yardstick"


def test_a_correct_target_that_rounds_differently_raises_no_alarm():
    programs = (Stream().program(7, index) for index in range(250))
    verdicts = [fuzz.check(program, f"{YARDSTICK}/correct.py:target") for program in programs]
    assert [each.detail for each in verdicts if each.is_bug] == []
    assert verdicts.count("ok") >= 240


@pytest.mark.parametrize(
    ("fault", "ops", "dtype"),
    [
        ("unary_float64_in_float32", ["exp", "add"], "float64"),
        ("hardswish_has_float32_constant", ["hardswish", "mul"], "float64"),
        ("softmax_in_float16", ["softmax", "add"], "float32"),
        ("cumsum_keeps_narrow_dtype", ["cumsum", "abs"], "int8"),
        ("diagonal_ignored", ["tril", "neg"], "float32"),
    ],
)
def test_a_planted_fault_is_flagged_and_nothing_is_without_it(fault, ops, dtype):
    stream = Stream(Settings(ops=ops, dtypes=[dtype], max_ops=4))
    programs = [stream.program(7, index) for index in range(40)]

    def mismatches(only):
        target = f"{YARDSTICK}/faulty.py:target,only={only}"
        return sum(fuzz.check(program, target) == "mismatch" for program in programs)

    assert mismatches(fault) >= 3 and mismatches("alpha_ignored") == 0
