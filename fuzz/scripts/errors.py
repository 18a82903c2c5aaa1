"""What an exception in a script says about its compiler."""

from __future__ import annotations

from dataclasses import replace

from fuzz import targets
from fuzz.oracle import signature
from fuzz.oracle.refusals import outcome_of_error
from fuzz.oracle.verdict import Outcome

_BUILDING = ("BackendCompilerFailed", "InductorError")
_FRAMES = ("torch/_dynamo", "torch/_subclasses", "torch/export")


def outcome_of_failure(error: BaseException, name: str) -> Outcome:
    target, kind = targets.parse(name or "inductor").target, type(error)
    is_dynamos = kind.__module__.startswith("torch._dynamo")
    stage = "build" if kind.__name__ in _BUILDING else "import" if is_dynamos else "run"
    outcome = outcome_of_error(error, stage, replace(target, frames=(*target.frames, *_FRAMES)))
    if outcome.verdict == "unsupported" and "onnx" not in target.reads:
        # torch.compile promises to run what eager runs, so it has no way to refuse.
        pinned = signature.crash_signature(stage, error, (*target.frames, *_FRAMES))
        return Outcome("crash", outcome.detail, stage, pinned, signature.error_log(error))
    return outcome
