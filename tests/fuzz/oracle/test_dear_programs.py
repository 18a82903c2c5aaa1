import time

import pytest
import torch

from corpus.program import Call, Input, Program, Ref
from fuzz import targets
from fuzz.oracle import envelope
from fuzz.oracle.executor import Executor
from fuzz.workers.sandbox import Limits

EXP = Program(
    (Input("x", (torch.ones(2),)),), (Call("y", "aten.exp.default", (Ref("x"),)),), (Ref("y"),)
)


@pytest.mark.parametrize(("factor", "verdict"), [(-1, "mismatch"), (1.00001, "unstable")])
def test_a_program_that_is_dear_to_judge_is_judged_coarsely(factor, verdict, tmp_path, monkeypatch):
    path = tmp_path / "wrong.py"
    path.write_text(f"def target(model, *_):\n    return lambda x: model(x) * {factor}\n")
    executor, wrong = Executor(lambda: None), targets.parse(f"{path}:target")
    assert executor.check_new(EXP, wrong).verdict == "mismatch"
    executor.reset()
    executor.limits = Limits(4)
    monkeypatch.setattr(envelope, "record", lambda *_: time.sleep(600))
    outcome = executor.check_new(EXP, wrong)
    executor.reset()
    assert outcome.verdict == verdict
