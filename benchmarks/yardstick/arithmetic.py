"""Compilers that are plainly wrong, and right ones that add up in other ways than eager."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from interception import Intercept, Op, in_backward
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

Build = Callable[..., Callable[..., Any]]
_HALF = (torch.float16, torch.bfloat16)


def _swapped(x: Tensor) -> Tensor:
    dim = 1 if x.dim() > 3 else -1
    if not x.dim() or x.shape[dim] < 2:
        return x
    return x.index_select(dim, torch.tensor([1, 0, *range(2, x.shape[dim])]))


def _one_wrong(x: Tensor) -> Tensor:
    """Off by its own size and that of a typical element."""
    at, size = x.numel() // 3, x.detach().double().abs().nan_to_num(0, 0, 0).flatten()
    step = torch.zeros_like(size)
    step[at] = size[at] + (size / size.max()).square().mean().sqrt() * size.max()
    return (x + step.nan_to_num(0).view(x.shape)).to(x.dtype)


SPOILERS: dict[str, Callable[[Tensor], Tensor]] = {
    "zeros": lambda x: x.masked_fill(torch.tensor(True), 0),
    "negated": torch.neg,
    "20% off": lambda x: x * 1.2,
    "two channels swapped": _swapped,
    "one element wrong": _one_wrong,
}


def spoiling(spoil: Callable[[Tensor], Tensor]) -> Build:
    """It spoils the first gradient of a model that trains, and else the first float output."""

    def build(module: torch.nn.Module, *_: Any, inner: Build | None = None) -> Callable[..., Any]:
        hooked: list[Tensor] = []
        function = inner(module) if inner else module

        def compiled(*inputs: Any) -> Any:
            given = (*tree_leaves(inputs), *module.parameters())
            leaves = [each for each in given if torch.is_tensor(each) and each.requires_grad]
            result = function(*inputs)
            if torch.is_grad_enabled() and leaves:
                if leaves[0].numel() and not any(each is leaves[0] for each in hooked):
                    hooked.append(leaves[0])
                    leaves[0].register_hook(lambda g: g if g is None else spoil(g))
                return result
            tensors = (each for each in tree_leaves(result) if torch.is_tensor(each))
            first = next((t for t in tensors if t.is_floating_point() and t.numel()), None)
            return tree_map_only(Tensor, lambda t: spoil(t) if t is first else t, result)

        return compiled

    return build


def _factor(op: Op) -> tuple[str, int] | None:
    """For a sum: an argument, and its dim along which the terms lie."""
    if op.name in ("mm", "bmm", "addmm"):
        return "mat2", -2
    if op.name == "convolution" and not op["transposed"]:
        return "weight", 1
    if op.name == "_scaled_dot_product_flash_attention_for_cpu":
        return "value", -2
    if op.name in ("sum", "mean") and op.x.dim() and op.x.is_floating_point():
        return "self", (op["dim"] or [0])[0]
    return None


def _part(op: Op, start: float, stop: float) -> Any:
    """The same call with only that part of its terms. A bias goes with the first."""
    name, dim = _factor(op) or ("", 0)
    size, kept = op[name].shape[dim], torch.zeros_like(op[name])
    span = int(size * start), int(size * stop) - int(size * start)
    kept.narrow(dim, *span).copy_(op[name].narrow(dim, *span))
    bias = {"addmm": {"beta": 0}, "convolution": {"bias": None}}.get(op.name, {}) if start else {}
    return op.run(**{name: kept}, **bias)


def _is_a_plain_sum(op: Op) -> bool:
    return bool(_factor(op)) and op.x.is_floating_point() and not op.name.startswith("_")


def _dropped_eighth(op: Op) -> Any:
    if op.name == "native_layer_norm" and op.x.shape[-1] >= 8 and len(op["normalized_shape"]) == 1:
        x, own = op.x.double(), op.run()
        kept, size = x[..., x.shape[-1] // 8 :], x.shape[-1]
        mean = kept.sum(-1, keepdim=True) / size
        result = (x - mean) / (
            (kept - mean).square().sum(-1, keepdim=True) / size + op["eps"]
        ).sqrt()
        result = result if op["weight"] is None else result * op["weight"]
        own[0].copy_(result if op["bias"] is None else result + op["bias"])
        return own
    return _part(op, 1 / 8, 1) if _factor(op) else op.run()


def _in_two_halves(op: Op) -> Any:
    own = op.run()
    if not _is_a_plain_sum(op):
        return own
    halves = _part(op, 0, 0.5) + _part(op, 0.5, 1)  # its zeros make NaN of an infinite factor
    return own.copy_(torch.where(halves.isfinite() & own.isfinite(), halves, own))


def _in_float64(op: Op) -> Any:
    is_wanted = _is_a_plain_sum(op) and op["dtype"] is None
    return op.run().copy_(op.map(Tensor.double).run()) if is_wanted else op.run()


def _in_half(op: Op) -> Any:
    """One term after another, with each partial sum rounded."""
    if op.name not in ("mm", "bmm", "addmm") or op.x.dtype not in _HALF:
        return op.run()
    left, right = op["mat1" if op.name == "addmm" else "self"], op["mat2"]
    total = op.run(mat2=torch.zeros_like(right))
    for at in range(left.shape[-1]):
        total.addcmul_(left[..., at, None], right[..., None, at, :], value=op["alpha"] or 1)
    return total


def intercepting(handle: Callable[[Op], Any]) -> Build:
    def build(module: torch.nn.Module, *_: Any) -> Callable[..., Any]:
        def compiled(*inputs: Any) -> Any:
            with Intercept(handle):
                return in_backward(module(*inputs), lambda _, op: handle(op))

        return compiled

    return build


WRONG = {name: spoiling(each) for name, each in SPOILERS.items()}
WRONG["a dropped eighth"] = intercepting(_dropped_eighth)
RIGHT = {"sums in float64": intercepting(_in_float64), "two halves": intercepting(_in_two_halves)}
sums_in_half = intercepting(_in_half)
