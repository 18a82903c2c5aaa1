"""The errors that a GPU may make beyond a CPU's, as PyTorch's notes on accuracy describe them."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from corpus.program import Call
from corpus.program.facts import facts

_TF32_ULPS = 2.0**13  # of float32: it keeps 10 of the 23 bits
_HALF = (torch.float16, torch.bfloat16)


@dataclass(frozen=True)
class GpuRounding:
    """The defaults are PyTorch's."""

    tf32_products: bool = False
    tf32_convolutions: bool = True
    half_accumulators: bool = False  # for the whole of a float16 product

    @classmethod
    def as_set(cls) -> GpuRounding:
        """By this process's settings, which a script or a user's target may have changed."""
        matmul = torch.backends.cuda.matmul
        return cls(
            matmul.fp32_precision == "tf32",
            torch.backends.cudnn.conv.fp32_precision == "tf32",  # type: ignore[attr-defined]
            matmul.allow_fp16_accumulation,
        )

    def gain(self, call: Call, terms: int, dtype: torch.dtype) -> float:
        """How many ulps of its partial sums a call may be off. 1 is no more than on a CPU."""
        row, is_convolution = facts(call.op), "conv" in call.operator
        is_product = row.family == "product" or row.attends or is_convolution
        if dtype == torch.float32:
            is_tf32 = self.tf32_convolutions if is_convolution else self.tf32_products
            # The envelope's errors go up to four of these units, and two cut operands make two.
            return _TF32_ULPS / 2 if is_product and is_tf32 else 1
        if dtype not in _HALF or not (is_product or row.atomic):
            return 1
        if row.atomic or (self.half_accumulators and dtype == torch.float16):
            return 1 + terms / 4  # each partial sum is rounded, and equal terms all one way
        return 2  # cuBLAS splits the sum, and adds the parts as halves
