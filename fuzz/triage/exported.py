"""The ONNX model that a target was given for a PyTorch program, as a program of its own."""

from __future__ import annotations

from functools import partial

import torch

from corpus.errors import InputError
from corpus.printer import to_case
from corpus.program import Program, codec
from corpus.program.edit import anonymous
from fuzz.oracle.executor import Executor
from fuzz.targets import Spec, onnx_export
from fuzz.targets.target import Job
from fuzz.workers.sandbox import Enter


def exported_program(executor: Executor, program: Program, spec: Spec) -> Program | None:
    """None if the export fails, is not valid, or holds an op that has no reference."""
    result = executor.run(partial(_export, program, spec), executor.patience)
    return codec.loads(result) if isinstance(result, bytes) else None


def _export(program: Program, spec: Spec, enter: Enter) -> bytes | None:
    from corpus.onnx.load import check
    from corpus.onnx.read import read_model
    from corpus.onnx.reference import with_reference

    case = to_case(program)
    try:
        with torch.no_grad():
            model, fed = onnx_export.to_onnx(Job(case, spec.options, enter, program))
    except Exception:  # the exporter raises anything, and then there is no model to reduce
        return None
    try:
        check(model)
        bindings = [
            [each[at].contiguous() for at in fed or range(len(model.graph.input))]
            for each in case.bindings
        ]
        fed_model = anonymous(read_model(model).fed(bindings))
        return codec.dumps(with_reference(fed_model, may_stand_in=not spec.target.stands_in))
    except InputError:
        return None
