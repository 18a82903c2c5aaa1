"""The entries of the table. Importing this package declares them all."""

from fuzz.generator.onnx.ops import (  # noqa: F401
    control,
    elementwise,
    fusions,
    indexing,
    layers,
    quantised,
    quantisers,
    reductions,
    rewrites,
    sequences,
    shapes,
    transformers,
    windows,
)
