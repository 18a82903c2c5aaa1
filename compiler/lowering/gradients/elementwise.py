"""The gradients of elementwise operators, and the extra results that they ask of the forward."""

from compiler.ir.value import Value, apply
from compiler.lowering.activations import log_sigmoid
from compiler.lowering.promotion import float_type
from compiler.lowering.random import scale_kept
from compiler.lowering.registry import lowers


@lowers("native_dropout_backward")
def dropout_backward(grad: Value, kept: Value, scale: float) -> Value:
    return scale_kept(grad.to(float_type(grad, kept)), kept, scale)


@lowers("log_sigmoid_forward", training=True)
def log_sigmoid_forward(x: Value) -> tuple[Value, Value]:
    wide = x.widened()
    return log_sigmoid(wide).to(x.dtype), apply("exp", -abs(wide)).to(x.dtype)
