"""Eager PyTorch with faults in rare operators and rare arguments, for `fuzz sweep`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from interception import Intercept, Op

Fault = Callable[[Op], Any]  # it gives a wrong result, or None to leave the call alone
FAULTS: dict[str, tuple[str, Fault]] = {}


def fault(name: str) -> Callable[[Fault], Fault]:
    return lambda function: FAULTS.setdefault(function.__name__, (name, function))[1]


@fault("special_i1e")
def scaled_bessel_loses_its_sign(op: Op) -> Any:
    return op.run().abs()


@fault("special_hermite_polynomial_he")
def the_other_hermite_polynomial(op: Op) -> Any:
    return torch.special.hermite_polynomial_h(op["x"], op["n"])


@fault("searchsorted")
def sorter_is_ignored(op: Op) -> Any:
    return op.run(sorter=None) if op["sorter"] is not None else None


@fault("renorm")
def infinity_norm_is_euclidean(op: Op) -> Any:
    return op.run(p=2) if op["p"] == float("inf") else None


@fault("linalg_solve_triangular")
def unit_diagonal_is_read(op: Op) -> Any:
    return op.run(unitriangular=False) if op["unitriangular"] else None


@fault("multi_margin_loss")
def class_weights_are_dropped(op: Op) -> Any:
    return op.run(weight=None) if op["weight"] is not None else None


@fault("avg_pool3d")
def divisor_is_ignored(op: Op) -> Any:
    return op.run(divisor_override=None) if op["divisor_override"] else None


@fault("histc")
def last_bin_is_open(op: Op) -> Any:
    if op["min"] == op["max"] == 0 and op.x.numel() > 1:
        counts = op.run()
        return torch.cat([counts[:-1], counts[-1:] - 1])


@fault("logit")
def clamp_is_skipped(op: Op) -> Any:
    return op.run(eps=None) if op["eps"] is not None else None


@fault("_fft_r2c")
def orthonormal_is_unscaled(op: Op) -> Any:
    return op.run(normalization=0) if op["normalization"] == 1 else None


@fault("tril_indices")
def negative_offset_is_zero(op: Op) -> Any:
    return op.run(offset=0) if op["offset"] < 0 else None


@fault("heaviside")
def int16_step_is_one_at_zero(op: Op) -> Any:
    return (op.x >= 0).to(op.x.dtype) + 0 * op["values"] if op.x.dtype == torch.int16 else None


@fault("logcumsumexp")
def strided_input_is_read_in_memory_order(op: Op) -> Any:
    if not op.x.is_contiguous() and 0 not in op.x.stride():
        return op.run(self=op.x.as_strided(op.x.shape, op.x.contiguous().stride()))


@fault("mvlgamma")
def tail_of_a_long_row_is_dropped(op: Op) -> Any:
    if op.x.numel() > 64 and op.x.numel() % 16:
        result = op.run().contiguous()
        result.view(-1)[-1] = 0
        return result


@fault("nextafter")
def zero_dim_direction_is_upward(op: Op) -> Any:
    return op.x + 1 if op["other"].dim() == 0 and op.x.dim() > 0 else None


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    """`only` joins the names of faults with +."""
    faults = dict(FAULTS[name] for name in (only.split("+") if only else FAULTS))

    def handle(op: Op) -> Any:
        result = op.run()  # what eager rejects stays rejected
        wrong = faults[op.name](op) if op.name in faults and not op.writes else None
        return result if wrong is None else wrong

    def compiled(*inputs: Any) -> Any:
        with Intercept(handle):
            return module(*inputs)

    return compiled
