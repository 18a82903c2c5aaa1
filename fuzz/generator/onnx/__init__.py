"""Generates ONNX models node by node. Importing this package loads neither onnx nor torch."""

# The features of `Settings` that mean something here, and the share of models that draws each.
# `If` and `Loop` are ops like any other to a compiler of ONNX, so no target has to ask for them.
FEATURES = {
    "options": 0.8,
    "mixed": 0.3,
    "weights": 0.7,
    "constants": 0.25,
    "templates": 0.5,
    "special": 0.35,
    "dynamic": 0.2,
    "nonfinite": 0.07,
    "empty": 0.06,
    "data-dependent": 0.1,
    "control-flow": 0.1,
}


def is_onnx_name(op: str) -> bool:
    """ONNX's operators start with a capital, and ATen's do not."""
    return op[:1].isupper()


def opset_name(version: int) -> str:
    """How a table of what a target lacks names a whole opset."""
    return f"opset {version}"
