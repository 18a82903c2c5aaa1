"""The traits of an ONNX node's attributes and operands, from its op's schema."""

from __future__ import annotations

from typing import Any

import torch

from corpus.onnx import nodes, operands
from corpus.onnx.arrays import DTYPES
from corpus.program import Call
from corpus.program.dtypes import traits_of

_INT32_LIMIT = 2**31 - 1
_SCANNED_ELEMENTS = 1 << 20
# What a negative element of this attribute or operand is called.
_NEGATIVE = {
    **dict.fromkeys(["axis", "axes", "start", "end"], "negative dim"),
    **dict.fromkeys(["indices", "starts", "ends", "position"], "negative index"),
    **{name: f"negative {name}" for name in ("steps", "pads", "delta", "k")},
}
# These follow from the shapes, or come with nearly every use of their op.
_PLAIN = frozenset(["axis", "axes", "kernel_shape", "perm", "value", "num_outputs", "split"])


def versioned(call: Call) -> str:
    """The operator with the opset that last changed it, such as `Slice.13`."""
    schema = operands.schema_of(call.op)
    return f"{call.operator}.{schema.since_version}" if schema else call.op.partition(".")[2]


def node_traits(call: Call, args: tuple[Any, ...]) -> tuple[set[str], list[torch.Tensor]]:
    """The traits, and the operands that hold data, not positions or settings."""
    if (schema := operands.schema_of(call.op)) is None:
        return set(nodes.attributes(call)), []
    traits: set[str] = set()
    data: list[torch.Tensor] = []
    for name, value in nodes.attributes(call).items():
        traits.update(_of_attribute(name, value, schema.attributes.get(name)))
    for parameter, value in zip(operands.parameters(call), args, strict=False):
        if not isinstance(value, torch.Tensor):
            continue
        name = parameter.name
        if operands.is_optional(parameter) and name not in _PLAIN:
            traits.add(name)
        if operands.is_data(call, parameter):
            data.append(value)
            traits.update(["0-dim"] if value.dim() == 0 and len(data) == 1 else [])
            scan = value.is_floating_point() and value.numel() <= _SCANNED_ELEMENTS
            traits.update(["nonfinite"] if scan and not value.isfinite().all() else [])
        elif value.dtype in (torch.int32, torch.int64):
            is_huge = (value >= _INT32_LIMIT) | (value <= -_INT32_LIMIT)
            traits.update(["huge argument"] if is_huge.any() else [])
            if name in _NEGATIVE and ((value < 0) & ~is_huge).any():
                traits.add(_NEGATIVE[name])
    return traits, data


def _of_attribute(name: str, value: Any, declared: Any) -> list[str]:
    if isinstance(value, bytes) or (declared and value == operands.default_of(declared)):
        return []
    if name == "to":
        return [f"to {(traits_of(DTYPES.get(value)) or ('float32',))[-1]}"]
    if isinstance(value, str):
        return [name if name == "equation" else f"{name}={value}"]
    items = value if isinstance(value, tuple) else (value,)
    if name in _NEGATIVE and any(each < 0 for each in items):
        return [_NEGATIVE[name]]
    return [] if name in _PLAIN or (declared and declared.required) else [name]
