"""What an op's schema allows in one opset: its operands, their dtypes, and its attributes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import onnx
import torch

from corpus.onnx.arrays import DTYPES
from corpus.onnx.operands import is_optional, schema_of

_BY_TYPE = {
    f"tensor({onnx.TensorProto.DataType.Name(code).lower()})": dtype
    for code, dtype in DTYPES.items()
}
_FACTORS = (0.5, 2.0, 1.0, 0.1, 0.25, 1.5, 3.0, 0.01)
_FLAGS = """keepdims select_last_index exclusive reverse largest count_include_pad ceil_mode upper
    detect_negative detect_positive align_corners periodic linear_before_reset storage_order
    noop_with_empty_axes interleaved is_causal exclude_outside"""
# Values for the attributes that no operand depends on. A schema only lists them in prose.
_FREE: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(_FLAGS.split(), (0, 1)),
    **dict.fromkeys(["alpha", "beta", "gamma", "bias", "lambd", "scale", "softcap"], _FACTORS),
    **dict.fromkeys(
        ["Gemm.alpha", "Gemm.beta", "LeakyRelu.alpha", "HardSigmoid.beta", "ThresholdedRelu.alpha"],
        (*_FACTORS, 0.0, -1.0, -0.5),
    ),
    **dict.fromkeys(["DepthToSpace.mode", "SpaceToDepth.mode"], ("DCR", "CRD")),
    "epsilon": (1e-3, 1e-5, 0.1, 1e-2, 1e-6),
    "approximate": ("none", "tanh"),
    "p": (1, 2),
    "LpPool.p": (1, 2, 3),
    "cubic_coeff_a": (-0.5, -0.75),
    "nearest_mode": ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    "padding_mode": ("zeros", "border", "reflection"),
    "spatial_scale": (1.0, 0.5),
    "sampling_ratio": (0, 1, 2),
    "output_height": (1, 2, 3),
    "output_width": (1, 2, 3),
    "RoiAlign.coordinate_transformation_mode": ("half_pixel", "output_half_pixel"),
    **dict.fromkeys(
        ["NegativeLogLikelihoodLoss.reduction", "SoftmaxCrossEntropyLoss.reduction"],
        ("mean", "sum", "none"),
    ),
}


@dataclass(frozen=True)
class Operand:
    name: str
    variable: str  # operands with the same one have the same dtype
    dtypes: frozenset[torch.dtype]
    is_optional: bool


@dataclass(frozen=True)
class Signature:
    op: str  # as a call names it
    operands: tuple[Operand, ...]
    attributes: frozenset[str]
    free: Mapping[str, tuple[Any, ...]]  # the attributes that can be drawn blindly

    def operand(self, at: int) -> Operand:
        """The last one may be variadic."""
        return self.operands[min(at, len(self.operands) - 1)]

    def has(self, name: str) -> bool:
        return name in self.attributes or any(each.name == name for each in self.operands)


@cache
def signature(operator: str, opset: int) -> Signature | None:
    """None if that opset, or the installed onnx, does not have the operator."""
    op = f"onnx.{operator}.{opset}"
    if (schema := schema_of(op)) is None or schema.deprecated:
        return None
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    operands = []
    for each in schema.inputs:
        types = allowed.get(each.type_str, [each.type_str])
        dtypes = frozenset(_BY_TYPE[name] for name in types if name in _BY_TYPE)
        variable = each.type_str if each.is_homogeneous else ""
        operands.append(Operand(each.name, variable, dtypes, is_optional(each)))
    free = {
        name: values
        for name in sorted(schema.attributes)
        if (values := _FREE.get(f"{operator}.{name}") or _FREE.get(name))
    }
    return Signature(op, tuple(operands), frozenset(schema.attributes), free)
