"""What the standard forbids or leaves undefined, and neither its checker nor its evaluator refuses.

The evaluator broadcasts where a compiler rightly raises, so a reducer's edit could invent a bug.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from corpus.onnx import nodes

MOST_ELEMENTS = 1 << 28

# The size of a result that an operand's values decide. A reducer's edit can make it anything.
_GROWS: dict[str, Callable[..., float]] = {
    "ConstantOfShape": lambda shape: math.prod(shape.tolist()),
    "Expand": lambda x, shape: math.prod(np.broadcast_shapes(x.shape, tuple(shape.tolist()))),
    "Tile": lambda x, repeats, *_: x.size * math.prod(repeats.reshape(-1).tolist()),
    "Range": lambda start, limit, step: (limit.item() - start.item()) / step.item(),
}
_ATTENTION = ("Attention", "FlexAttention")
_AXES_ONCE = ("Slice", "Pad", "Resize", "CenterCropPad")
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}

Shapes = dict[int, tuple[int, ...]]  # by the position of an operand


def refuse_invalid(op: str, arrays: list[Any], attributes: Mapping[str, Any]) -> None:
    operator = "" if nodes.domain_of(op) else op.split(".")[1]
    if operator in ("Div", "Mod") and arrays[1].dtype.kind in "iu":
        top, bottom = arrays
        traps = (top == np.iinfo(top.dtype).min) & (bottom == -1)
        if not bottom.all() or traps.any():
            raise ZeroDivisionError("an integer division by zero, or one that overflows")
    if operator == "Gemm":
        if any(each.ndim != 2 for each in arrays[:2]):
            raise ValueError("its factors must be matrices")
        if arrays[0].dtype.kind in "iu" and any(
            attributes.get(n, 1) % 1 for n in ("alpha", "beta")
        ):
            raise ValueError("the standard does not say when a fraction of integers is rounded")
    if operator == "Split":
        parts = arrays[1] if len(arrays) > 1 else attributes.get("split")
        size = arrays[0].shape[attributes.get("axis", 0)]
        if parts is not None and len(parts) and (sum(parts) != size or min(parts) < 0):
            raise ValueError(f"the parts must add up to {size}")
    given = dict(enumerate(arrays))
    if operator == "Dropout" and given.get(1) is not None and not 0 <= given[1].item() < 1:
        raise ValueError("its ratio must lie in [0, 1)")
    if operator == "AffineGrid" and arrays[1][0] != len(arrays[0]):
        raise ValueError(f"its size must start with that of the batch, {len(arrays[0])}")
    if op.split(".")[1] in _ATTENTION and not all(each.size for each in arrays[:3]):
        raise ValueError("the function that defines it cannot reshape an empty operand")
    if operator == "Attention" and given.get(3) is not None:
        _refuse_mask(nodes.opsets_of(op)[""], arrays[0], arrays[1], arrays[3], given.get(4))
    if operator == "OneHot" and int(arrays[1].item()) < 0:
        raise ValueError("its depth must not be negative")
    if operator in _AXES_ONCE:
        axes = given[3] if operator != "Resize" and 3 in given else attributes.get("axes")
        if axes is not None and len({int(each) % arrays[0].ndim for each in axes}) < len(axes):
            raise ValueError("it must not name an axis twice")
    for at, shape in _shapes(operator, nodes.opsets_of(op)[""], arrays, attributes).items():
        if at < len(arrays) and arrays[at] is not None and arrays[at].shape != shape:
            raise ValueError(f"operand {at} has shape {arrays[at].shape}, and must have {shape}")
    if operator in _GROWS and _GROWS[operator](*arrays) > MOST_ELEMENTS:
        raise MemoryError(f"its result would have over {MOST_ELEMENTS} elements, the limit")


def _refuse_mask(opset: int, query: Any, key: Any, mask: Any, past: Any) -> None:
    if mask.dtype not in (np.bool_, query.dtype):
        raise ValueError("a mask must be bool, or have the query's type")
    keys = key.shape[-2] + (0 if past is None else past.shape[-2])
    if opset < 24 and mask.shape[-1:] != (keys,):
        raise ValueError(f"the evaluator pads its mask to {keys} keys, which needs opset 24")


def _shapes(operator: str, opset: int, arrays: list[Any], attributes: Mapping[str, Any]) -> Shapes:
    """Those that follow from the other operands."""
    if operator in ("BatchNormalization", "InstanceNormalization") and opset >= 9:
        return dict.fromkeys(range(1, 5), arrays[0].shape[1:2] or (1,))
    if operator in ("Scatter", "ScatterElements"):
        return {2: arrays[1].shape}
    if operator == "ScatterND":
        data, indices = arrays[:2]
        return {2: (*indices.shape[:-1], *data.shape[indices.shape[-1] :])}
    if operator == "ReverseSequence":
        return {1: (arrays[0].shape[attributes.get("batch_axis", 1)],)}
    if (operator == "Tile" and opset >= 6) or (operator, opset) in (
        ("Upsample", 9),
        ("Resize", 10),
    ):
        return {1: (arrays[0].ndim,)}
    if operator == "Slice" and opset >= 10:
        return dict.fromkeys(range(1, 5), (arrays[1].size,))
    if operator == "CenterCropPad":
        return {1: (len(attributes.get("axes", arrays[0].shape)),)}
    if operator == "Attention":
        query, key, value = (each.shape for each in arrays[:3])
        return {1: (query[0], *key[1:]), 2: (*key[:-1], value[-1])}
    if operator == "Conv":
        return {2: arrays[1].shape[:1]}
    if operator == "ConvTranspose":
        return {2: (arrays[1].shape[1] * attributes.get("group", 1),)}
    return _recurrent(_GATES[operator], arrays, attributes) if operator in _GATES else {}


def _recurrent(gates: int, arrays: list[Any], attributes: Mapping[str, Any]) -> Shapes:
    (first, second, width), hidden = arrays[0].shape, arrays[2].shape[-1]
    hidden = attributes.get("hidden_size", hidden)
    ways = 1 + (attributes.get("direction") == "bidirectional")
    is_batch_first = attributes.get("layout") == 1
    state = (first, ways, hidden) if is_batch_first else (ways, second, hidden)
    return {
        1: (ways, gates * hidden, width),
        2: (ways, gates * hidden, hidden),
        3: (ways, 2 * gates * hidden),
        4: (first if is_batch_first else second,),
        5: state,
        6: state,
        7: (ways, 3 * hidden),
    }
