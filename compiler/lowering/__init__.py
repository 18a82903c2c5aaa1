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
    random,
    reductions,
    resampling,
    sampling,
    scans,
    series,
    sorting,
    special,
    views,
)

# isort: split
# These build on the rules above.
from compiler.lowering import gradients  # noqa: F401
