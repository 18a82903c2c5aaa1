"""PyTorch's dtypes, and PyTorch tensors as plain memory."""

import ctypes
from collections.abc import Sequence

import torch

from compiler.errors import InternalError, UnsupportedError
from compiler.ir.dtypes import DType

TORCH_DTYPES = {
    DType.BOOL: torch.bool,
    DType.U8: torch.uint8,
    DType.U16: torch.uint16,
    DType.U32: torch.uint32,
    DType.U64: torch.uint64,
    DType.I8: torch.int8,
    DType.I16: torch.int16,
    DType.I32: torch.int32,
    DType.I64: torch.int64,
    DType.F16: torch.float16,
    DType.BF16: torch.bfloat16,
    DType.F32: torch.float32,
    DType.F64: torch.float64,
}
_OWN_DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}

_GUARD_BYTES = 256
_GUARD = b"\xa5" * _GUARD_BYTES


def own_dtype(dtype: torch.dtype) -> DType:
    if dtype not in _OWN_DTYPES:
        raise UnsupportedError(f"the dtype {dtype}")
    return _OWN_DTYPES[dtype]


def is_plain_memory(tensor: torch.Tensor) -> bool:
    """Whether the tensor's values are the bytes that its pointer and strides lead to."""
    return tensor.is_cpu and tensor.layout is torch.strided and not tensor.is_neg()


def allocate(shape: Sequence[int], dtype: DType) -> torch.Tensor:
    return torch.empty(shape, dtype=TORCH_DTYPES[dtype], device="cpu")


def byte_range(tensor: torch.Tensor) -> range:
    if tensor.is_contiguous():  # As every empty tensor is.
        return range(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes)
    last = sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return range(tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size())


class Guarded:
    """A buffer between two guard zones. It starts as all ones, so an unwritten float is NaN."""

    def __init__(self, count: int, dtype: DType) -> None:
        self.size = count * dtype.bytes
        self.memory = allocate([self.size + 2 * _GUARD_BYTES], DType.U8)
        self.address = self.memory.data_ptr() + _GUARD_BYTES
        ctypes.memset(self.address, 0xFF, self.size)
        for zone in self._zones():
            ctypes.memmove(zone, _GUARD, _GUARD_BYTES)

    def _zones(self) -> tuple[int, int]:
        return self.address - _GUARD_BYTES, self.address + self.size

    def verify(self) -> None:
        if any(ctypes.string_at(zone, _GUARD_BYTES) != _GUARD for zone in self._zones()):
            raise InternalError("generated code wrote to the guard zone of a buffer")
