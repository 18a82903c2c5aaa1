"""The entries of the table. Importing this package declares them all."""

from fuzz.generator.onnx.ops import (  # noqa: F401
    control,
    elementwise,
    fusions,
    indexing,
    layers,
    quantised,
    reductions,
    rewrites,
    sequences,
    shapes,
    windows,
)
