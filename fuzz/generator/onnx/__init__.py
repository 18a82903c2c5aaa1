"""Generates ONNX models node by node. Importing this package loads neither onnx nor torch."""

# The features of `Settings` that mean something here. Control flow is on for every target.
FEATURES = (
    "options",
    "mixed",
    "weights",
    "constants",
    "templates",
    "special",
    "dynamic",
    "nonfinite",
    "empty",
    "data-dependent",
    "control-flow",
)


def is_onnx_name(op: str) -> bool:
    """ONNX's operators start with a capital, and ATen's do not."""
    return op[:1].isupper()
