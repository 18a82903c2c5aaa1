"""ATen operators, written in the IR's primitives. Importing a module here registers its rules."""

from compiler.lowering import (  # noqa: F401
    activations,
    arithmetic,
    attention,
    convolution,
    embeddings,
    factories,
    indexing,
    linalg,
    logic,
    losses,
    movement,
    normalization,
    pooling,
    reductions,
    resampling,
    scans,
    sorting,
    special,
    views,
)
