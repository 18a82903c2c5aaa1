"""The operations of Triton's interpreter, corrected where its compiler means something else."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle, _get_np_dtype

from fuzz.targets.triton.libdevice import call_libdevice
from fuzz.targets.triton.memory import Memory

# NumPy lacks these, so the interpreter holds their bits, and would compute with those.
_AS_BITS = {
    "bf16": torch.bfloat16,
    "fp8e5": torch.float8_e5m2,
    "fp8e4nv": torch.float8_e4m3fn,
}


class DeviceAssertError(RuntimeError):
    pass


def _numbers(handle: Any) -> np.ndarray:
    if (dtype := _AS_BITS.get(handle.dtype.scalar.name)) is None:
        return handle.data
    return torch.from_numpy(handle.data.copy()).view(dtype).float().numpy()


def _handle(numbers: np.ndarray, kind: Any) -> Any:
    kind = kind.scalar
    if (dtype := _AS_BITS.get(kind.name)) is None:
        return TensorHandle(numbers.astype(_get_np_dtype(kind), copy=False), kind)
    if dtype.itemsize == 1:  # a GPU saturates
        numbers = np.clip(numbers, torch.finfo(dtype).min, torch.finfo(dtype).max)
    bits = torch.from_numpy(numbers.copy()).to(dtype).view(getattr(torch, _get_np_dtype(kind).name))
    return TensorHandle(bits.numpy(), kind)


class Builder(InterpreterBuilder):
    """One serves all launches. `pause` lets other blocks run."""

    def __init__(self) -> None:
        super().__init__()
        self.options: Any = replace(self.options, debug=True, sanitize_overflow=False)
        self.memory, self.pause = Memory(), lambda: None
        for name in ("int8", "int16", "int32", "bf16"):  # the compiler wraps what does not fit
            setattr(self, f"get_{name}", partial(self._constant, tl.dtype(name)))

    def _constant(self, kind: Any, value: float) -> Any:
        return _handle(np.array([value]), kind)

    def cast_impl(self, source: Any, kind: Any, rounding: Any = None) -> Any:
        return _handle(_numbers(source), kind)

    create_fp_to_fp = cast_impl

    def binary_op(self, left: Any, right: Any, op: Callable[..., np.ndarray]) -> Any:
        if left.data.dtype == bool and op in (np.add, np.subtract):
            op = np.bitwise_xor  # an integer of one bit wraps
        result = op(_numbers(left), _numbers(right))
        return _handle(result, tl.int1 if result.dtype == bool else left.dtype)

    def create_minnumf(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmin)

    def create_maxnumf(self, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmax)

    def create_idiv(self, left: Any, right: Any) -> Any:
        return left if left.data.dtype == bool else super().create_idiv(left, right)

    def create_fma(self, *operands: Any) -> Any:
        return _handle(call_libdevice("fma", [*map(_numbers, operands)]), operands[2].dtype)

    def create_dot(self, a: Any, b: Any, total: Any, *precision: Any) -> Any:
        product = np.matmul(_numbers(a), _numbers(b), dtype=total.data.dtype)
        return _handle(product + total.data, total.dtype)

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, operands: list[Any], kind: Any, pure: bool
    ) -> Any:
        return _handle(call_libdevice(symbol, [*map(_numbers, operands)]), kind)

    def create_inline_asm(
        self, text: str, constraints: str, operands: list[Any], kinds: list[Any], *rest: Any
    ) -> Any:
        result = call_libdevice(text.partition(".")[0], [*map(_numbers, operands)])
        return SimpleNamespace(get_result=lambda at: _handle(result, kinds[at]))

    def create_assert(self, condition: Any, message: str) -> None:
        if not condition:
            raise DeviceAssertError(f"device-side assert triggered: {message}")

    def _real(self, pointers: Any, mask: Any, doing: str) -> Any:
        size = _get_np_dtype(pointers.get_element_ty()).itemsize
        return TensorHandle(self.memory.real(pointers.data, mask.data, size, doing), pointers.dtype)

    def create_masked_load(self, pointers: Any, mask: Any, *rest: Any) -> Any:
        return super().create_masked_load(self._real(pointers, mask, "load"), mask, *rest)

    def create_masked_store(self, pointers: Any, value: Any, mask: Any, *rest: Any) -> None:
        super().create_masked_store(self._real(pointers, mask, "store"), value, mask, *rest)

    def create_atomic_rmw(self, op: Any, pointers: Any, value: Any, mask: Any, *rest: Any) -> Any:
        self.pause()
        real = self._real(pointers, mask, "store")
        # It reads these as plain memory, even if they were broadcast.
        real, value, mask = (
            replace(h, data=np.ascontiguousarray(h.data)) for h in (real, value, mask)
        )
        if op.name != "FADD" or value.dtype.primitive_bitwidth > 16:
            return super().create_atomic_rmw(op, real, value, mask, *rest)
        for at in np.argwhere(mask.data):  # it has no such addition of half types
            one = tuple(slice(each, each + 1) for each in at)
            where, on = (
                replace(pointers, data=pointers.data[one]),
                replace(mask, data=mask.data[one]),
            )
            old = self.create_masked_load(where, on, None, None, None, False)
            new = self.create_fadd(old, replace(value, data=value.data[one]))
            self.create_masked_store(where, new, on, None, None)
        return value  # Inductor never reads the old value
