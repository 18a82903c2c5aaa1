"""Between ONNX's arrays and the tensors that a program holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper

DTYPES: dict[int, torch.dtype] = {
    TensorProto.FLOAT: torch.float32,
    TensorProto.DOUBLE: torch.float64,
    TensorProto.FLOAT16: torch.float16,
    TensorProto.BFLOAT16: torch.bfloat16,
    TensorProto.BOOL: torch.bool,
    **{
        getattr(TensorProto, name.upper()): getattr(torch, name)
        for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
    },
}
CODES = {dtype: code for code, dtype in DTYPES.items()}
_BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
_HELD = {helper.tensor_dtype_to_np_dtype(code) for code in DTYPES}


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that no tensor can hold: a sequence, strings, 4-bit numbers. It is never cut out."""

    value: Any


def to_array(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value.value if isinstance(value, Opaque) else value
    if value.dtype == torch.bfloat16:
        return value.view(torch.int16).numpy().view(_BFLOAT16)
    return value.numpy()


def from_array(value: Any) -> Any:
    """Always a copy: the evaluator returns views of its operands, and its own constants."""
    if not isinstance(value, np.ndarray | np.generic) or value.dtype not in _HELD:
        return Opaque(value)
    array = np.array(value, order="C")
    if array.dtype == _BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
