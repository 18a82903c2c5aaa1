from pathlib import Path

import fuzz
from fuzz.generator.stream import Stream

YARDSTICK = Path(__file__).parents[3] / "benchmarks" / "yardstick"


def test_a_correct_target_that_rounds_differently_raises_no_alarm():
    programs = (Stream().program(7, index) for index in range(250))
    verdicts = [fuzz.check(program, f"{YARDSTICK}/correct.py:target") for program in programs]
    assert [each.detail for each in verdicts if each.is_bug] == []
    assert verdicts.count("ok") >= 240


def test_planted_faults_are_flagged():
    programs = (Stream().program(7, index) for index in range(100))
    target = f"{YARDSTICK}/faulty.py:target,harmless=1"
    assert sum(fuzz.check(program, target).is_bug for program in programs) >= 5
