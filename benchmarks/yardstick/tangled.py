"""A second faulty target, whose faults have no function of their own.

    fuzz run --target benchmarks/yardstick/tangled.py:target

They lie in tables, in helpers that many ops share, and in branches of one converter, so that to
name a function is not enough to tell them apart. `only` and `harmless` are as in faulty.py.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from interception import Intercept, Op

aten = torch.ops.aten
HALF = (torch.float16, torch.bfloat16)
# A wrong row in a table: no line of code belongs to it.
SWAPPED = {
    "log1p_is_log": ("log1p", aten.log.default),
    "trunc_is_floor": ("trunc", aten.floor.default),
    "xor_is_or": ("logical_xor", aten.logical_or.default),
}
DROPPED = {
    "slope_dropped": ("leaky_relu", {"negative_slope": 0.01}),
    "descending_dropped": ("sort", {"descending": False}),
}
FAULTS = (
    *SWAPPED,
    *DROPPED,
    "comparison_casts_scalar_to_tensor_dtype",
    "reduction_forgets_keepdim",
    "reduction_rejects_half",
    "scan_treats_negative_dim_as_first",
    "shape_helper_asserts_on_empty",
    "pad_fills_with_zero",
    "pad_swaps_its_sides",
    "double_negation_keeps_one",
    "trigonometry_keeps_integer_dtype",
    "where_takes_dtype_of_first",
)


class Compiler:
    def __init__(self, faults: set[str]) -> None:
        self.faults = faults
        self.swapped = dict(row for name, row in SWAPPED.items() if name in faults)
        self.dropped = dict(row for name, row in DROPPED.items() if name in faults)
        self.negated: dict[int, torch.Tensor] = {}
        self.converters: dict[str, Callable[[Op], Any]] = {
            **dict.fromkeys(["eq", "ne", "lt", "le", "gt", "ge"], self.comparison),
            **dict.fromkeys(["amin", "any", "all", "logsumexp", "nansum"], self.reduction),
            **dict.fromkeys(["cummax", "cummin", "logcumsumexp"], self.scan),
            **dict.fromkeys(["repeat", "triu", "index_select"], self.movement),
            **dict.fromkeys(["tan", "atan", "sinh", "cosh", "asinh", "neg"], self.unary),
            "constant_pad_nd": self.pad,
            "where": self.where,
        }

    def convert(self, op: Op) -> Any:
        op = Op(self.swapped.get(op.name, op.function), op.name, op.given)
        op.given.update(self.dropped.get(op.name, {}))
        return self.converters.get(op.name, Op.run)(op)

    def constant(self, value: Any, like: torch.Tensor) -> Any:
        is_cut = "comparison_casts_scalar_to_tensor_dtype" in self.faults
        if is_cut and isinstance(value, float) and not like.is_floating_point():
            return int(value) if abs(value) < 100 else value
        return value

    def shape(self, tensor: torch.Tensor) -> tuple[int, ...]:
        if "shape_helper_asserts_on_empty" in self.faults:
            assert tensor.numel(), f"bad extent in {tuple(tensor.shape)}"
        return tuple(tensor.shape)

    def comparison(self, op: Op) -> Any:
        return op.run(other=self.constant(op["other"], op.x))

    def reduction(self, op: Op) -> Any:
        if "reduction_rejects_half" in self.faults and op.x.dtype in HALF:
            raise KeyError(f"{op.name}_{op.x.dtype}")
        if "reduction_forgets_keepdim" in self.faults and op["keepdim"]:
            return op.run(keepdim=False)
        return op.run()

    def scan(self, op: Op) -> Any:
        lowest = 0 if "scan_treats_negative_dim_as_first" in self.faults else op["dim"]
        return op.run(dim=max(op["dim"], lowest))

    def movement(self, op: Op) -> Any:
        self.shape(op.x)
        return op.run()

    def unary(self, op: Op) -> Any:
        result = op.run()
        if op.name == "neg":
            if "double_negation_keeps_one" in self.faults and id(op.x) in self.negated:
                return op.x.clone()
            self.negated[id(result)] = result
        elif "trigonometry_keeps_integer_dtype" in self.faults:
            result = result.to(op.x.dtype)
        return result

    def pad(self, op: Op) -> Any:
        sides = list(op["pad"])
        if "pad_swaps_its_sides" in self.faults and len(sides) > 2:
            sides[2:4] = sides[3], sides[2]
        return op.run(pad=sides, value=0 if "pad_fills_with_zero" in self.faults else op["value"])

    def where(self, op: Op) -> Any:
        result = op.run()
        is_cut = "where_takes_dtype_of_first" in self.faults and torch.is_tensor(op["self"])
        return result.to(op["self"].dtype) if is_cut else result


def target(
    module: torch.nn.Module,
    example_inputs: Any,
    dynamic_shapes: Any,
    only: str = "",
    harmless: str = "",
) -> Callable[..., Any]:
    def compiled(*inputs: Any) -> Any:
        with Intercept(Compiler(set(only.split("+") if only else FAULTS)).convert):
            return module(*inputs)

    return compiled
