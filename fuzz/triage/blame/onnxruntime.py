"""Blame inside ONNX Runtime: the graph optimiser without which the repro passes."""

from __future__ import annotations

import os
import re
import tempfile
from functools import partial
from typing import Any
from unittest.mock import patch

from fuzz.findings.details import Blame
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.workers.sandbox import Enter

_CHANGED = re.compile(r"GraphTransformer (\w+) modified: 1")
_INFO = 1  # the level at which a session logs that


def optimiser(query: BlameQuery) -> Location | None:
    return query.in_a_fork(partial(_search, query))


def _search(query: BlameQuery, enter: Enter) -> Location | None:
    import onnxruntime

    create = onnxruntime.InferenceSession

    def session(disabled: list[str], model: Any, settings: Any) -> Any:
        settings.log_severity_level = _INFO
        return create(model, settings, disabled_optimizers=disabled)

    def run(*disabled: str) -> Any:
        with patch.object(onnxruntime, "InferenceSession", partial(session, list(disabled))):
            return query.run(enter)

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        is_same = query.outcome.is_same_failure(run())
        log.seek(0)
        changed = dict.fromkeys(_CHANGED.findall(log.read()))
    # An earlier one may only have prepared the pattern that a later one gets wrong.
    for name in reversed(changed) if is_same else ():
        if run(name).verdict == "ok":
            evidence = f'the repro passes with disabled_optimizers=["{name}"]'
            blame = Blame("onnxruntime/core/optimizer", name, 0, evidence)
            return Location(blame, blame.name)
    return None
