"""Backward operators that PyTorch does not decompose, or decomposes into slow code."""

from compiler.lowering.gradients import (  # noqa: F401
    attention,
    convolution,
    elementwise,
    embeddings,
    pooling,
    resampling,
)
