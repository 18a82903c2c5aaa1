"""What an exception in a script says about its compiler."""

from __future__ import annotations

from dataclasses import replace

from fuzz import targets
from fuzz.oracle.refusals import outcome_of_error
from fuzz.oracle.verdict import Outcome
from fuzz.targets import export, onnx_export
from fuzz.targets.onnx_export import ALONE
from fuzz.targets.target import NOTHING

_BUILDING = ("BackendCompilerFailed", "InductorError")
_FRAMES = ("torch/_dynamo", "torch/_subclasses", "torch/export")


def outcome_of_failure(error: BaseException, name: str, what: str = "") -> Outcome:
    """`what` is the call that the script last made of its compiler, if that has a twin."""
    target, kind = targets.parse(name or "inductor").target, type(error)
    is_dynamos = kind.__module__.startswith("torch._dynamo")
    stage = "build" if kind.__name__ in _BUILDING else "import" if is_dynamos else "run"
    target = replace(target, frames=(*target.frames, *_FRAMES))
    if not what and target.api:
        stage = {export.TARGET.name: export.STAGE, ALONE: onnx_export.STAGE}.get(
            name, "its compiler"
        )
        target = replace(target, unsupported=NOTHING)
    elif stage in target.never_refuses_in:
        # Its patterns name limits that a generated program may stray over. A script chose its ops.
        target = replace(target, unsupported=NOTHING, unsupported_in_run=NOTHING)
    elif what != "run":
        target = replace(target, unsupported_in_run=target.unsupported)
    return outcome_of_error(error, stage, target)
