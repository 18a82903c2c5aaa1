"""Blame inside ONNX Runtime: the graph optimiser without which the repro passes."""

from __future__ import annotations

import os
import re
import tempfile
from functools import partial
from typing import Any
from unittest.mock import patch

from fuzz.findings.details import Blame
from fuzz.triage.blame.inquiry import Inquiry, Lead
from fuzz.workers.sandbox import Enter

_CHANGED = re.compile(r"GraphTransformer (\w+) modified: 1")
_INFO = 1  # the level at which a session logs that


def optimiser(inquiry: Inquiry) -> Lead | None:
    return inquiry.in_a_fork(partial(_search, inquiry))


def _search(inquiry: Inquiry, enter: Enter) -> Lead | None:
    import onnxruntime

    create = onnxruntime.InferenceSession

    def session(disabled: list[str], model: Any, settings: Any) -> Any:
        settings.log_severity_level = _INFO
        return create(model, settings, disabled_optimizers=disabled)

    def run(*disabled: str) -> Any:
        with patch.object(onnxruntime, "InferenceSession", partial(session, list(disabled))):
            return inquiry.run(enter)

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        is_same = inquiry.is_same(run())
        log.seek(0)
        changed = dict.fromkeys(_CHANGED.findall(log.read()))
    # An earlier one may only have prepared the pattern that a later one gets wrong.
    for name in reversed(changed) if is_same else ():
        if run(name).verdict == "ok":
            evidence = f'the repro passes with disabled_optimizers=["{name}"]'
            blame = Blame("onnxruntime/core/optimizer", name, 0, evidence)
            return Lead(blame, blame.name)
    return None
