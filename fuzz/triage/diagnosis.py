"""From a reduced failure to a conclusion: what matters, where the fault lies, and a repro."""

from __future__ import annotations

import base64
from dataclasses import replace
from pathlib import Path

from corpus.program import codec
from fuzz.findings.details import Conclusion, Details, Exported
from fuzz.targets import onnx_export
from fuzz.triage.confirm import fails_afresh
from fuzz.triage.environment import environment
from fuzz.triage.exported import exported_program
from fuzz.triage.investigation import Investigation
from fuzz.triage.location import Located, locate
from fuzz.triage.place import about_the_place

_PLAIN = ("values", "output", True)
_EXPORT_SECONDS, _MOST_EXPORT_BYTES = 30.0, 1 << 18


def conclude(
    it: Investigation, data_name: str, *, diagnose: bool = True, located: Located | None = None
) -> Conclusion:
    """Without `diagnose` it does not ask what matters, nor where the fault lies."""
    program, spec, outcome, others = it.program, it.spec, it.outcome, dict(it.others)
    data_name = Path(data_name).with_suffix(program.dialect.data_suffix).name
    details = Details(
        outcome,
        reference=program.dialect.reference(program) if it.treatment.is_model else "",
        ops_before=it.ops_before,
        ops_after=len(program.ops),
        elements=program.elements,
        checks=it.checks,
        finished=it.finished,
    )
    if located := located or (locate(it) if diagnose else None):
        details = replace(
            details,
            where=located.culprit.blame,
            project=located.culprit.project,
            blame=located.blame,
            refusal=located.refusal,
            plain_key=it.identity().key,
        )
    if diagnose:
        why = it.treatment.explain(program, it.still_fail, it.width)
        details = replace(
            details,
            what_matters=(*about_the_place(it.first_place, spec), *why.sentences),
            needs=tuple(sorted(why.needs)),
            onnx=None if details.project else _as_exported(it, f"{Path(data_name).stem}_onnx.onnx"),
        )
    it.others = others
    is_pytorchs, found = (details.project or spec.target.project) == "pytorch", outcome.difference
    may_be_plain = is_pytorchs and found and (found.kind, found.place, found.whole) == _PLAIN
    may_be_plain = may_be_plain and program.is_flat and not outcome.values
    for how in (*[{"plain": True}] * bool(may_be_plain), *[{}] * it.retries):
        repro = it.repro(data_name, **how)
        confirmed, output = fails_afresh(repro, data_name, spec, outcome, it.bench.heartbeat)
        if confirmed:
            break
    details = replace(
        details,
        reproduced=(it.failed + confirmed, it.tried + 1),
        repro_output=output,
        environment=environment(spec, is_pytorchs),
        default_tolerances=bool(how),
    )
    identity = located.identity if located else it.identity()
    return Conclusion(identity, details, codec.dumps(program), repro, confirmed)


def _as_exported(it: Investigation, data_name: str) -> Exported | None:
    """A repro without PyTorch, if the model that it exported fails alike on its own."""
    if it.treatment.is_model or not it.spec.through_onnx:
        return None
    if it.outcome.verdict == "timeout" or it.outcome.stage in onnx_export.CULPRITS:
        return None
    model = exported_program(it.bench, it.program, it.spec)
    if model is None or not it.is_same(outcome := it.bench.check(model, it.spec, patient=True)):
        return None
    inner = Investigation(it.bench, model, it.spec, outcome, it.width)
    inner.reduce(_EXPORT_SECONDS, lambda improved, pass_name: None)
    found = conclude(inner, data_name, diagnose=False)
    script, file, details = found.repro.source, found.repro.data or b"", found.details
    if not found.confirmed or len(file) > _MOST_EXPORT_BYTES or f'"{data_name}"' in script:
        return None
    text = base64.b64encode(file).decode()
    return Exported(script, text, details.reference, details.ops_before, details.ops_after)
