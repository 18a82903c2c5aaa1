"""What triage does differently for each dialect of `corpus`. It is looked up once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from corpus.program import Printed, Program
from fuzz.triage import repro
from reducer.driver import Judge
from reducer.explain import Explanation, explain


@dataclass(frozen=True)
class Treatment:
    write_repro: Callable[..., Printed]
    explain: Callable[[Program, Judge, int], Explanation]
    # Written by someone's exporter, and so with no PyTorch code behind it and no eager to name.
    is_model: bool = False


def _aten() -> Treatment:
    return Treatment(repro.write_repro, lambda p, judge, width: explain(p, judge, width=width))


def _onnx() -> Treatment:
    from fuzz.triage import model_repro
    from reducer.onnx.explain import explain_model

    return Treatment(model_repro.write_repro, lambda p, judge, _: explain_model(p, judge), True)


TREATMENTS = {"aten": _aten, "onnx": _onnx}
