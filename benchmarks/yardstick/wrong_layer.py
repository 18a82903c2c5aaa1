"""Real compilers, made to get one matrix product wrong: the one whose weight holds a mark.

`fault` is one of FAULTS. `module` compiles PyTorch with `base=llvm` or `inductor`, and `model`
compiles ONNX with `base=onnxruntime` or `llvm`.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper

import compiler
from corpus.onnx.arrays import from_array, to_array

MARK = 0.40625  # every dtype holds it, and no weight is drawn so large
FAULTS = ("scaled", "swapped", "short")


def _spoiled(weight: torch.Tensor, fault: str) -> torch.Tensor:
    """As a kernel would see it that scales by 1.1, swaps two channels or ends each sum early."""
    weight = weight.clone()
    if weight.dim() == 2 and min(weight.shape) > 1 and weight[0, 0] == MARK:
        if fault == "scaled":
            weight *= 1.1
        elif fault == "swapped":
            weight[:, :2] = weight[:, :2].flip(1)
            weight[:2] = weight[:2].flip(0)
        elif fault == "short":
            weight[-max(1, len(weight) // 32) :] = 0
    return weight


def module(
    given: torch.nn.Module, inputs: Any, dynamic_shapes: Any, fault: str = "", base: str = "llvm"
) -> Callable[..., Any]:
    state = {name: _spoiled(each, fault) for name, each in given.state_dict().items()}
    wrong = torch.export.export(given, tuple(inputs), dynamic_shapes=dynamic_shapes).module()
    wrong.load_state_dict(state, strict=False, assign=True)
    if base == "inductor":
        return torch.compile(wrong)
    return compiler.compile(wrong, inputs, dynamic_shapes)


def model(given: onnx.ModelProto, fault: str = "", base: str = "llvm") -> Callable[..., Any]:
    wrong = onnx.ModelProto()
    wrong.CopyFrom(given)
    for tensor in (each for each in wrong.graph.initializer if len(each.dims) == 2):
        if (array := numpy_helper.to_array(tensor)).size and array[0, 0] == MARK:
            spoiled = _spoiled(torch.from_numpy(array.astype(np.float32)), fault)
            tensor.CopyFrom(
                numpy_helper.from_array(spoiled.numpy().astype(array.dtype), tensor.name)
            )
    if base == "llvm":
        return _natively(wrong)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(wrong.SerializeToString(), settings)
    return lambda feed: session.run(None, feed)


def _natively(given: onnx.ModelProto) -> Callable[..., Any]:
    def run(feed: dict[str, Any]) -> list[Any]:
        inputs = list(map(from_array, feed.values()))
        return list(map(to_array, compiler.compile(given, inputs)(*inputs)))

    return run
