"""Sequences of tensors. Each entry makes one, changes it, and ends in a tensor."""

from __future__ import annotations

from fuzz.generator.choices import require
from fuzz.generator.onnx.draw import SOME_RANK, Draw
from fuzz.generator.onnx.graph import Value
from fuzz.generator.onnx.table import op

_MAKERS = ("SequenceConstruct", "SplitToSequence")
_CHANGES = ("SequenceInsert", "SequenceErase")
_READERS = ("SequenceAt", "ConcatFromSequence", "SequenceLength")


@op(" ".join((*_MAKERS, *_CHANGES, *_READERS)))
def sequence(g: Draw, name: str) -> Value:
    x = g.operand("SplitToSequence", SOME_RANK[:-1], filled=True)
    require(x.dtype in g.signature("SequenceInsert").operand(1).dtypes)
    axis, length = g.axis(x.rank), g.integer(1, 3)
    if (name if name in _MAKERS else g.pick(_MAKERS)) == "SequenceConstruct":
        others = (g.other(x.shape, x.dtype) for _ in range(length - 1))
        held, shape = g.node("SequenceConstruct", x, *others), x.shape
    else:
        length = x.size(axis)
        held = g.node("SplitToSequence", x, axis=axis)
        shape = tuple(1 if at == axis % x.rank else size for at, size in enumerate(x.shape))
    if name in _CHANGES:
        position = g.maybe(lambda: g.constant(g.integer(-length, length - 1)), 0.7)
        if name == "SequenceInsert":
            held, length = g.node(name, held, g.other(shape, x.dtype), position), length + 1
        else:
            held, length = g.node(name, held, position), length - 1
    reader = name if name in _READERS else g.pick(_READERS)
    if reader == "SequenceAt":
        return g.node(reader, held, g.constant(g.integer(-length, length - 1)))
    if reader == "SequenceLength":
        return g.node(reader, held)
    return g.node(reader, held, axis=axis, new_axis=g.maybe(lambda: 1))
