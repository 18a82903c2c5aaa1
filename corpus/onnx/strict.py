"""ONNX's checker and evaluator take much that the standard forbids. ONNX Runtime takes less."""

from __future__ import annotations

from importlib.util import find_spec

import numpy as np
import torch

from corpus.onnx.arrays import to_array
from corpus.onnx.reference import session
from corpus.onnx.write import to_model
from corpus.program import Program
from corpus.program.edit import observe


def has_one_meaning(program: Program) -> bool:
    """Whether ONNX Runtime is installed, runs it, and agrees with the evaluator."""
    if not find_spec("onnxruntime"):
        return False
    runs = [observe(program, binding).outputs for binding in range(program.bindings)]
    try:
        engine = session(to_model(program, [(each.dtype, each.shape) for each in runs[0]]))
        for binding, expected in enumerate(runs):
            feed = {
                f"x{at}": to_array(each.value(binding)) for at, each in enumerate(program.arguments)
            }
            if not all(map(_is_near, engine.run(None, feed), expected)):
                return False
    except Exception:  # it has an exception of its own for each status
        return False
    return True


def _is_near(given: np.ndarray, expected: torch.Tensor) -> bool:
    due = to_array(expected)
    return given.shape == due.shape and np.allclose(given, due, 1e-2, 1e-2, equal_nan=True)
