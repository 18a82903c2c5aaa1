import time

import pytest

from fuzz import targets
from fuzz.oracle import envelope
from fuzz.oracle.bench import Bench, trivial_program
from fuzz.workers.sandbox import Limits


@pytest.fixture
def wrong(tmp_path):
    (path := tmp_path / "wrong.py").write_text("def target(*_):\n    return lambda x: x\n")
    return targets.parse(f"{path}:target")


def test_a_campaign_gives_up_a_program_that_is_dear_to_judge(wrong, monkeypatch):
    bench = Bench(lambda: None)
    assert bench.check_new(trivial_program(), wrong).verdict == "mismatch"
    bench.reset()
    bench.limits = Limits(8)
    monkeypatch.setattr(envelope, "record", lambda *_: time.sleep(600))
    outcome = bench.check_new(trivial_program(), wrong)
    bench.reset()
    assert (outcome.verdict, outcome.stage) == ("unstable", "oracle")
    assert "no answer in 2 s" in outcome.detail
