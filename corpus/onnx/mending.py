"""Which of our own kernels a script needs, if ONNX's evaluator is to give our reference."""

from __future__ import annotations

import inspect

import numpy as np
import torch
from onnx.reference import ReferenceEvaluator

from corpus.onnx import nodes
from corpus.onnx.arrays import from_array, to_array
from corpus.onnx.kernels import KERNELS
from corpus.onnx.write import to_model
from corpus.program import Program
from corpus.program.edit import observe
from corpus.tensors import same


def needed_kernels(program: Program) -> dict[str, str]:
    """Their sources by their names. None is needed where the evaluator's own give the same."""
    used = {e.op_type for node in to_model(program).graph.node for e in nodes.inner_nodes(node)}
    names = sorted(used & KERNELS.keys())
    if not names or all(_agrees(program, binding) for binding in range(program.bindings)):
        return {}
    return {name: inspect.getsource(KERNELS[name]) for name in names}


def _agrees(program: Program, binding: int) -> bool:
    feed = {f"x{at}": to_array(each.value(binding)) for at, each in enumerate(program.arguments)}
    try:
        with np.errstate(all="ignore"):
            theirs = map(from_array, ReferenceEvaluator(to_model(program)).run(None, feed))
    except Exception:  # it lacks a kernel, or one fails in any way
        return False
    return all(
        torch.is_tensor(got) and got.shape == want.shape and bool(same(want, got.to(want)).all())
        for want, got in zip(observe(program, binding).outputs, theirs, strict=True)
    )
