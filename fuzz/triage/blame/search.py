"""Picks the method of blame for the stage that is at fault. Weak evidence gives no answer."""

from __future__ import annotations

from collections.abc import Callable

from fuzz.targets import Spec, export, onnx_export
from fuzz.targets.target import Culprit
from fuzz.triage.blame import contrast, frames, onnxruntime, pytorch, tvm
from fuzz.triage.blame.inquiry import Inquiry, Lead
from fuzz.triage.blame.source import IsOwn, is_users, under

# The functions that translate one op each, in either exporter, and the rules of its optimiser.
_TRANSLATIONS = under("torch_lib/ops/", "/_torchlib/ops/", "/symbolic_opset")
_REWRITES = under("onnxscript/optimizer/", "onnxscript/rewriter/rules")


def own_files(spec: Spec) -> IsOwn:
    return under(*spec.target.frames) if spec.target.is_built_in else is_users


def lead_of(inquiry: Inquiry, culprit: Culprit) -> Lead | None:
    target = inquiry.spec.target
    if culprit.blame == onnx_export.CULPRITS[onnx_export.STAGE].blame:
        return _in_the_exporter(inquiry)
    if culprit.blame == onnx_export.CULPRITS[onnx_export.OPTIMISE_STAGE].blame:
        return _raised(inquiry) or _decisive(inquiry, _REWRITES)
    if "decomposition" in culprit.blame:
        return _raised(inquiry) or pytorch.decomposition(inquiry)
    if culprit.project or inquiry.outcome.stage == export.STAGE:
        return _raised(inquiry)
    if "rpc" in inquiry.spec.place:  # the importer's code is the same for the host, which is right
        return _raised(inquiry)
    if not target.is_built_in:
        return _in_a_users(inquiry)
    return _BY_TARGET.get(target.name, lambda inquiry, _: _raised(inquiry))(inquiry, culprit)


def _raised(inquiry: Inquiry) -> Lead | None:
    outcome = inquiry.outcome
    return frames.innermost(outcome, own_files(inquiry.spec)) or frames.in_native_code(outcome)


def _survives(inquiry: Inquiry) -> bool:
    return inquiry.outcome.signature.kind in ("mismatch", "crash")


def _decisive(inquiry: Inquiry, is_own: IsOwn) -> Lead | None:
    lead = contrast.by_contrast(inquiry, is_own) if _survives(inquiry) else None
    return lead if lead and lead.decisive else None


def _in_the_exporter(inquiry: Inquiry) -> Lead | None:
    if raised := frames.innermost(inquiry.outcome, _TRANSLATIONS):
        return raised
    lead = contrast.by_contrast(inquiry, _TRANSLATIONS) if _survives(inquiry) else None
    return lead or _raised(inquiry)


def _in_a_users(inquiry: Inquiry) -> Lead | None:
    raised = frames.innermost(inquiry.outcome, is_users)
    if not _survives(inquiry) or frames.is_deliberate(inquiry.outcome, is_users):
        return raised
    # An error from deep inside a library is only where an earlier mistake came to light.
    lead = contrast.by_contrast(inquiry, is_users)
    return lead if lead and (lead.decisive or not raised) else raised


def _in_inductor(inquiry: Inquiry, culprit: Culprit) -> Lead | None:
    if inquiry.outcome.signature.kind != "mismatch":
        return _raised(inquiry)
    return pytorch.inductor(inquiry) if "Inductor" in culprit.blame else None


def _in_onnxruntime(inquiry: Inquiry, culprit: Culprit) -> Lead | None:
    is_optimiser = "graph optimiser" in culprit.blame and _survives(inquiry)
    return (onnxruntime.optimiser(inquiry) if is_optimiser else None) or _raised(inquiry)


_BY_TARGET: dict[str, Callable[[Inquiry, Culprit], Lead | None]] = {
    "tvm": lambda inquiry, _: tvm.blame(inquiry),
    "inductor": _in_inductor,
    "onnxruntime": _in_onnxruntime,
    "llvm": lambda inquiry, _: (
        _raised(inquiry) or _decisive(inquiry, under("/compiler/lowering/", "/compiler/passes/"))
    ),
}
