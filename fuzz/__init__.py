"""A differential fuzzer for deep-learning compilers.

@given(fuzz.programs())
def test_my_compiler(program):
    verdict = fuzz.check(program, my_compile)
    assert not verdict.is_bug, verdict.detail
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fuzz.host.namespaces import OURS

if TYPE_CHECKING:
    from corpus.program import Program
    from fuzz.generator.strategy import programs
    from fuzz.oracle.verdict import Verdict

__all__ = ["check", "programs"]


def check(program: Program, target: str | Callable[..., Any] = "llvm") -> Verdict:
    """Run a program in eager and on a target, in this process.

    `target` is written as on the command line, or is a function with a target's signature. The
    verdict is a string such as "ok" or "mismatch", which also has `is_bug` and `detail`.
    """
    with OURS.active():
        from fuzz import targets
        from fuzz.oracle.judge import judge_program
        from fuzz.oracle.verdict import Verdict
        from fuzz.targets.plugin import function_target

        if callable(target):
            spec = targets.Spec(function_target(target), {})
        else:
            spec = targets.parse(target)
            spec.require_installed()
            spec.target.load()
        return Verdict(judge_program(program, spec))


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without importing torch.
    if name == "programs":
        with OURS.active():
            from fuzz.generator.strategy import programs

        return programs
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
