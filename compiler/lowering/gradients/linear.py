"""The gradient of a linear operator, derived from its forward rule.

The rule runs on a blank, and each primitive that it used is turned round: a read becomes a write
that adds, and a sum becomes a broadcast. So the two cannot disagree on windows, edges or weights.
"""

from collections.abc import Callable, Sequence

from compiler.errors import InternalError
from compiler.ir.graph import Storage, ordered
from compiler.ir.layout import reshape, reshape_index
from compiler.ir.primitives import conform, scatter
from compiler.ir.sizes import Size
from compiler.ir.value import Value, expand, full, view, where


def _of_read(v: Value, grad: Value, position: int) -> Value:
    source, tensors = v.operands[0], iter(v.operands[1:])
    if source.numel == v.numel and v.attr == reshape_index(source.shape, v.shape):
        return reshape(grad, source.shape)
    index = [next(tensors) if i is None else i for i in v.attr]
    return scatter(full(source.shape, 0, grad.dtype), grad, index, "add")


def _of_padding(v: Value, grad: Value, position: int) -> Value:
    if position != 1 or len(v.operands) > 2:
        raise InternalError("only a write into constant padding can be turned round")
    return view(grad, v.operands[1].shape, v.attr[0])


# From a value, its gradient and the position of an operand to that operand's gradient.
_TURNED: dict[str, Callable[[Value, Value, int], Value]] = {
    "view": _of_read,
    "gather": _of_read,
    "scatter": _of_padding,
    "reduce": lambda v, grad, position: expand(grad, v.operands[0].shape),
    "cast": lambda v, grad, position: grad,
    "add": lambda v, grad, position: grad,
    "mul": lambda v, grad, position: grad * v.operands[1 - position].to(grad.dtype),
    "div": lambda v, grad, position: grad / v.operands[1].to(grad.dtype),
    "where": lambda v, grad, position: where(
        v.operands[0], *((grad, 0) if position == 1 else (0, grad))
    ),
}


def gradient_of(rule: Callable[[Value], Value], shape: Sequence[Size], grad: Value) -> Value:
    """`rule` must be linear. It takes a tensor of `shape`, and its result's gradient is `grad`."""
    blank = Value("input", (), tuple(shape), grad.dtype, Storage("blank", (), None))
    result = rule(blank)
    dependent = {blank: None}
    for value in ordered([result]):
        if any(operand in dependent for operand in value.operands):
            dependent[value] = None
    grads = {result: conform(grad, result.shape, "a gradient").widened()}
    for value in reversed(dependent):
        for position, operand in enumerate(value.operands):
            if operand in dependent and value in grads:
                share = _TURNED[value.op](value, grads[value], position)
                grads[operand] = grads[operand] + share if operand in grads else share
    return grads[blank].to(grad.dtype) if blank in grads else full(shape, 0, grad.dtype)
