"""Eager PyTorch with planted faults, of the kinds that real compilers have.

    fuzz run --target benchmarks/yardstick/faulty.py:target
    fuzz run --target benchmarks/yardstick/faulty.py:target,only=cumsum_keeps_narrow_dtype

A fault sees each ATen call, and gives a wrong result, or None to leave the call alone.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from interception import Intercept, Op, floats

NARROW = (torch.int8, torch.uint8, torch.int16, torch.int32)
HALF = (torch.float16, torch.bfloat16)


@dataclass
class Run:
    """What a fault may know beyond the call itself."""

    inputs: tuple[Any, ...]
    first_sizes: dict[int, Any]  # of the first operand of each call, when first run
    harmless: bool
    step: int = 0
    makers: dict[int, tuple[torch.Tensor, Op]] = field(default_factory=dict)

    def maker(self, value: Any, *names: str) -> Op | None:
        op = self.makers.get(id(value), (None, None))[1]
        return op if op and op.name in names else None


Fault = Callable[[Op, Run], Any]
FAULTS: dict[str, tuple[frozenset[str], Fault]] = {}


def fault(names: str) -> Callable[[Fault], Fault]:
    def register(function: Fault) -> Fault:
        FAULTS[function.__name__] = (frozenset(names.split()), function)
        return function

    return register


def _in_float32(op: Op) -> Any:
    if isinstance(op.x, torch.Tensor) and op.x.dtype == torch.float64:
        return floats(op.map(lambda t: t.float()).run(), lambda t: t.double())


# Lost precision


@fault("exp tanh sigmoid sin cos log sqrt erf")
def unary_float64_in_float32(op: Op, run: Run) -> Any:
    return _in_float32(op)


@fault("mm bmm addmm")
def matmul_float64_in_float32(op: Op, run: Run) -> Any:
    return _in_float32(op)


@fault("hardswish")
def hardswish_has_float32_constant(op: Op, run: Run) -> Any:
    if op.x.dtype == torch.float64:
        return op.x * (op.x + 3).clamp(0, 6) * torch.tensor(1 / 6, dtype=torch.float32).item()


@fault("_softmax")
def softmax_in_float16(op: Op, run: Run) -> Any:
    if op.x.dtype == torch.float32:
        return op.run(self=op.x.half()).float()


@fault("floor_divide")
def floor_divide_rounds_first(op: Op, run: Run) -> Any:
    if op.x.is_floating_point():
        return (op.x / op["other"]).floor()


# Wrong promotion


@fault("mul")
def float_scalar_truncated(op: Op, run: Run) -> Any:
    if isinstance(op["other"], float) and op.x.dtype in (*NARROW, torch.int64):
        return op.x * int(max(-100, min(100, op["other"])))


@fault("cumsum")
def cumsum_keeps_narrow_dtype(op: Op, run: Run) -> Any:
    if op.x.dtype in NARROW and op["dtype"] is None:
        return op.run(dtype=op.x.dtype).long()


@fault("sum")
def bool_sum_saturates(op: Op, run: Run) -> Any:
    if op.x.dtype == torch.bool:
        return op.run().clamp(max=1)


@fault("cat")
def cat_takes_first_dtype(op: Op, run: Run) -> Any:
    if len({each.dtype for each in op.x}) > 1:
        return op.run().to(op.x[0].dtype)


@fault("convolution")
def half_convolution_returns_float32(op: Op, run: Run) -> Any:
    if op.x.dtype in HALF:
        return op.run().float()


@fault("remainder")
def remainder_has_sign_of_dividend(op: Op, run: Run) -> Any:
    if isinstance(op.x, torch.Tensor) and not op.x.is_floating_point():
        return torch.fmod(op.x, op["other"])


# An ignored argument


@fault("sub")
def alpha_ignored(op: Op, run: Run) -> Any:
    return op.run(alpha=1) if op["alpha"] is not None else None


@fault("avg_pool2d")
def count_include_pad_ignored(op: Op, run: Run) -> Any:
    return op.run(count_include_pad=True)


@fault("gelu")
def gelu_approximation_ignored(op: Op, run: Run) -> Any:
    return op.run(approximate="none")


@fault("var")
def correction_ignored(op: Op, run: Run) -> Any:
    return op.run(correction=1) if op["correction"] is not None else None


@fault("tril")
def diagonal_ignored(op: Op, run: Run) -> Any:
    return op.run(diagonal=0)


@fault("upsample_bilinear2d")
def align_corners_ignored(op: Op, run: Run) -> Any:
    return op.run(align_corners=False)


@fault("index_put_ index_put")
def accumulate_ignored(op: Op, run: Run) -> Any:
    return op.run(accumulate=False)


# Edge shapes and values


@fault("amax")
def vector_tail_skipped(op: Op, run: Run) -> Any:
    dims = op["dim"]
    if dims and len(dims) == 1 and op.x.dim() and (size := op.x.shape[dims[0]]) > 16 and size % 16:
        return op.run(self=op.x.narrow(dims[0], 0, size - size % 16))


@fault("prod")
def empty_product_is_zero(op: Op, run: Run) -> Any:
    return op.run() * 0 if not op.x.numel() else None


@fault("argmax")
def argmax_takes_last_tie(op: Op, run: Run) -> Any:
    if op["dim"] is not None and op.x.dim():
        return op.x.shape[op["dim"]] - 1 - op.run(self=op.x.flip(op["dim"]))


@fault("slice")
def slice_end_cut_to_int32(op: Op, run: Run) -> Any:
    # `x[1:]` reaches this level with the largest int64, so that one end is left alone.
    if op["end"] is not None and 2**31 <= op["end"] < 2**63 - 1:
        return op.run(end=(op["end"] + 2**31) % 2**32 - 2**31)


@fault("index")
def negative_index_clamped(op: Op, run: Run) -> Any:
    return op.run(
        indices=[i if i is None or i.dtype == torch.bool else i.clamp(min=0) for i in op["indices"]]
    )


@fault("minimum")
def minimum_drops_nan(op: Op, run: Run) -> Any:
    return torch.fmin(op.x, op["other"])


@fault("round")
def halves_round_away_from_zero(op: Op, run: Run) -> Any:
    if op.x.is_floating_point() and not op["decimals"]:
        return torch.where(op.x.frac().abs() == 0.5, op.x + op.x.frac(), op.run())


# Strides and lost writes


@fault("flip")
def flip_ignores_strides(op: Op, run: Run) -> Any:
    if not op.x.is_contiguous() and 0 not in op.x.stride():
        dense = torch.empty(op.x.shape, device="meta").stride()
        return op.run(self=op.x.as_strided(op.x.shape, dense))


@fault("max_pool2d_with_indices")
def pooling_ignores_channels_last(op: Op, run: Run) -> Any:
    x = op.x
    if (
        x.dim() == 4
        and x.is_contiguous(memory_format=torch.channels_last)
        and not x.is_contiguous()
    ):
        return op.run(self=x.permute(0, 2, 3, 1).reshape(x.shape))


@fault("copy_")
def write_through_select_lost(op: Op, run: Run) -> Any:
    return op.x if run.maker(op.x, "select") else None


@fault("mul_ add_")
def write_to_input_lost(op: Op, run: Run) -> Any:
    return op.run(self=op.x.clone()) if any(op.x is each for each in run.inputs) else None


# A size frozen at compile time


@fault("mean")
def mean_divides_by_first_size(op: Op, run: Run) -> Any:
    result = op.run()
    terms = op.x.numel() // max(result.numel(), 1)
    first = run.first_sizes.setdefault(run.step, terms)
    return result * terms / first if first not in (0, terms) else None


@fault("roll")
def roll_wraps_at_first_size(op: Op, run: Run) -> Any:
    if len(op["dims"]) == 1 and op.x.dim():
        size = op.x.shape[op["dims"][0]]
        first = run.first_sizes.setdefault(run.step, size)
        return op.run(shifts=[op["shifts"][0] % max(first, 1)]) if first != size else None


# Fusions


@fault("relu")
def relu_fused_before_bias(op: Op, run: Run) -> Any:
    if addmm := run.maker(op.x, "addmm"):
        return (addmm["mat1"] @ addmm["mat2"]).relu() + addmm.x


@fault("_to_copy")
def cast_chain_collapsed(op: Op, run: Run) -> Any:
    inner = run.maker(op.x, "_to_copy")
    if inner and inner.x.is_floating_point() and not op.x.is_floating_point():
        return op.run(self=inner.x)


@fault("permute")
def permutes_composed_backwards(op: Op, run: Run) -> Any:
    if inner := run.maker(op.x, "permute"):
        return inner.x.permute(op["dims"]).permute(inner["dims"])


@fault("native_batch_norm _native_batch_norm_legit_no_training")
def batch_norm_folded_without_bias(op: Op, run: Run) -> Any:
    if (convolution := run.maker(op.x, "convolution")) and convolution["bias"] is not None:
        return op.run(input=convolution.run(bias=None))


@fault("_softmax")
def attention_scale_dropped(op: Op, run: Run) -> Any:
    scale = run.maker(op.x, "mul", "div")
    if scale and run.maker(scale.x, "mm", "bmm", "_unsafe_view"):
        return op.run(self=scale.x)


# A signal and a hang


@fault("gather")
def gather_segfaults_on_bytes(op: Op, run: Run) -> Any:
    if op.x.dtype in (torch.int8, torch.uint8):
        if not run.harmless:
            os.kill(os.getpid(), signal.SIGSEGV)
        raise SystemExit("a signal")


@fault("cumprod")
def cumprod_hangs_on_bfloat16(op: Op, run: Run) -> Any:
    if op.x.dtype == torch.bfloat16:
        while not run.harmless:
            time.sleep(1)
        raise SystemExit("a hang")


def target(
    module: torch.nn.Module,
    example_inputs: Any,
    dynamic_shapes: Any,
    only: str = "",
    harmless: str = "",
) -> Callable[..., Any]:
    """`only` joins the names of faults with +. With `harmless`, a signal or a hang is raised."""
    faults = [FAULTS[name] for name in (only.split("+") if only else FAULTS)]
    first_sizes: dict[int, Any] = {}

    def compiled(*inputs: Any) -> Any:
        run = Run(inputs, first_sizes, bool(harmless))

        def handle(op: Op) -> Any:
            result = None
            run.step += op.name in ("mean", "roll")
            for names, function in faults:
                if result is None and op.name in names:
                    try:
                        result = function(op, run)
                    except (RuntimeError, TypeError, IndexError, ValueError):
                        continue  # the fault does not apply to such arguments
            result = op.run() if result is None else result
            if isinstance(result, torch.Tensor):
                run.makers[id(result)] = (result, op)
            return result

        with Intercept(handle):
            return module(*inputs)

    return compiled
