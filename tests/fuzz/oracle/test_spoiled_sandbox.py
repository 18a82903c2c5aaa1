"""A compile may leave its process in a state in which eager no longer runs."""

import torch

from fuzz import targets
from fuzz.oracle.executor import Executor

SPOILS = """
import torch

kept = []


def refuse(x):
    raise RuntimeError("spoiled")


def compile(module, inputs, dynamic_shapes):
    if not kept:
        kept.append(torch.library.Library("aten", "IMPL"))
        kept[0].impl("cosh", refuse, "CPU")
    return module
"""


def test_the_next_generated_program_is_still_judged(program_of, tmp_path):
    (tmp_path / "spoils.py").write_text(SPOILS)
    executor, spec = Executor(lambda: None), targets.parse(f"{tmp_path}/spoils.py:compile")
    first, second = (program_of(op, torch.ones(2)) for op in (torch.neg, torch.cosh))
    try:
        assert executor.check_new(first, spec).verdict == "ok"
        # Its own compile spoils the new sandbox too, but only after eager has run.
        assert executor.check_new(second, spec).verdict == "crash"
    finally:
        executor.reset()
