from pathlib import Path

import pytest
import torch

import fuzz

YARDSTICK = Path(__file__).parents[3] / "benchmarks" / "yardstick"
LOSES_DIGITS = f"{YARDSTICK}/faulty.py:target,only=unary_float64_in_float32"
X = torch.linspace(-1, 1, 12).reshape(3, 4)
CASE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.softmax(1).double().exp()
def get_inputs():
    return [torch.linspace(-1, 1, 12).reshape(3, 4).half()]
"""


def test_rounding_upstream_does_not_hide_lost_float64_digits(program_of):
    program = program_of(lambda x: x.softmax(1).double().exp(), X.half())
    verdict = fuzz.check(program, LOSES_DIGITS)
    assert verdict == "mismatch" and verdict.detail.startswith("its float64 ops on their own")


def test_other_rounding_upstream_of_float64_is_no_bug(program_of):
    program = program_of(lambda x: (x.sigmoid() * 3).double().exp(), X.half())
    compiles = []

    def target(module, example_inputs, dynamic_shapes):
        compiles.append(module)
        return lambda x: module(x.float() if x.dtype == torch.half else x)

    assert fuzz.check(program, target) == "ok"
    assert len(compiles) == 2


@pytest.mark.slow
def test_the_repro_holds_the_part_that_fails_even_if_time_runs_out(cli, tmp_path):
    (tmp_path / "case.py").write_text(CASE)
    result = cli("reduce", "case.py", "--target", LOSES_DIGITS, "--time", "0.001s", "--json").json
    assert result["confirmed"] and "softmax" not in (tmp_path / result["repro"]).read_text()
