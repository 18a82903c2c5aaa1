"""Runs PyTorch's OpInfo samples through the built-in compiler and compares with eager.

Each sample is traced to ATen calls, compiled with every memory access checked, and run. The exit
status is 1 if any result is wrong. With `--gradients`, it is the gradients that are compared.
"""

import argparse
import contextlib
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import compiler

OUTCOMES = ("wrong", "unsupported", "untraceable", "pass within rounding", "pass")
# What these return is whatever the memory held, so only shapes and dtypes can be compared.
UNINITIALISED = ("empty", "new_empty")
# These return indices, and may choose any among equal elements.
FREE_IN_TIES = ("sort", "argsort", "topk", "kthvalue", "mode", "median", "nanmedian")


def trace(op: Any, sample: Any) -> tuple[torch.fx.GraphModule, list[torch.Tensor], Any]:
    leaves, structure = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]

    def call(*inputs: torch.Tensor) -> list[Any]:
        remaining = iter(inputs)
        filled = [next(remaining) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
        first, args, kwargs = pytree.tree_unflatten(filled, structure)
        return pytree.tree_leaves(op.op(first, *args, **kwargs))

    expected = call(*map(fresh_copy, tensors))
    return make_fx(call, pre_dispatch=True)(*map(fresh_copy, tensors)), tensors, expected


def fresh_copy(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.layout is not torch.strided:
        return tensor
    storage = tensor.untyped_storage().clone()
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def in_float64(op: Any, sample: Any, nudge: bool) -> list[Any]:
    """With `nudge`, each input element first moves by up to one ulp of its own dtype."""

    def widen(x: Any) -> Any:
        if isinstance(x, torch.Tensor) and x.is_floating_point():
            noise = torch.rand(x.shape, dtype=torch.float64) * 2 - 1
            return x.double() * (1 + nudge * torch.finfo(x.dtype).eps * noise)
        return torch.float64 if isinstance(x, torch.dtype) and x.is_floating_point else x

    first, args, kwargs = pytree.tree_map(widen, (sample.input, sample.args, sample.kwargs))
    return pytree.tree_leaves(op.op(first, *args, **kwargs))


def is_within_rounding(actual: Any, expected: Any, op: Any, sample: Any) -> bool:
    """Whether the error against float64 is at most twice what the inputs' last bits decide."""
    runs = [in_float64(op, sample, nudge) for nudge in (False, *[True] * 8)]
    for ours, eager, truth, *nudged in zip(actual, expected, *runs, strict=True):
        if (ours.dtype, ours.shape) != (eager.dtype, eager.shape):
            return False
        if not eager.is_floating_point() or not eager.numel():
            if not torch.equal(ours, eager):
                return False
            continue
        spread = (torch.stack(nudged) - truth).nan_to_num(0, 0, 0).abs().max().item()
        limits = torch.finfo(eager.dtype)
        atol = max(2 * spread, limits.tiny * limits.eps)  # the dtype holds nothing smaller
        if not torch.isclose(ours.double(), truth.double(), limits.eps, atol, True).all():
            return False
    return True


def differs_in_ties_only(actual: Any, expected: Any, x: torch.Tensor) -> bool:
    """Whether the last results index equal elements of `x`, along some dim, each once."""
    ours, theirs = actual[-1], expected[-1]
    if ours.shape != theirs.shape or not all(map(torch.equal, actual[:-1], expected[:-1])):
        return False
    for dim in range(x.ndim):
        a, b = (i if i.ndim == x.ndim else i.unsqueeze(dim) for i in (ours, theirs))
        with contextlib.suppress(RuntimeError):
            distinct = a.sort(dim).values.diff(dim=dim).all()
            if distinct and torch.equal(x.gather(dim, a), x.gather(dim, b)):
                return True
    return False


def run_sample(op: Any, sample: Any, opt_level: int) -> tuple[str, str]:
    """One of `OUTCOMES`, and the reason."""
    try:
        module, tensors, expected = trace(op, sample)
    except Exception as error:
        return "untraceable", str(error)
    try:
        inputs = [fresh_copy(tensor) for tensor in tensors]
        actual = compiler.compile(module, inputs, opt_level=opt_level, checked=True)(*inputs)
    except compiler.UnsupportedError as error:
        return "unsupported", str(error)
    except Exception as error:
        return "wrong", f"{type(error).__name__}: {error}"
    if op.name.startswith(UNINITIALISED):
        actual, expected = ([torch.zeros_like(x) for x in xs] for xs in (actual, expected))
    try:
        torch.testing.assert_close(list(actual), expected, equal_nan=True)
    except (AssertionError, TypeError) as error:
        if op.name in FREE_IN_TIES and differs_in_ties_only(actual, expected, sample.input):
            return "pass", ""
        with contextlib.suppress(RuntimeError, AttributeError, ValueError):
            if is_within_rounding(actual, expected, op, sample):
                return "pass within rounding", ""
        return "wrong", " ".join(str(error).split())
    return "pass", ""


def gradients(function: Any, tensors: list[torch.Tensor]) -> list[Any]:
    """The results, then the gradients of their sum under seeded random weights."""
    inputs = [fresh_copy(x.detach()).requires_grad_(x.requires_grad) for x in tensors]
    torch.manual_seed(0)
    results = list(function(*inputs))
    outputs = [y for y in results if getattr(y, "requires_grad", False)]
    weights = [torch.randn(y.shape, dtype=y.dtype) for y in outputs]
    wanted = [x for x in inputs if x.requires_grad]
    return [*results, *torch.autograd.grad(outputs, wanted, weights, allow_unused=True)]


@torch.enable_grad()
def run_gradients(op: Any, sample: Any, opt_level: int) -> tuple[str, str]:
    try:
        module, tensors, _ = trace(op, sample)
        expected = gradients(module, tensors)
    except Exception as error:
        return "untraceable", str(error)
    try:
        compiled = compiler.trainable(module, tensors, opt_level=opt_level, checked=True)
        torch.testing.assert_close(gradients(compiled, tensors), expected, equal_nan=True)
    except compiler.UnsupportedError as error:
        return "unsupported", str(error)
    except Exception as error:
        return "wrong", f"{type(error).__name__}: {' '.join(str(error).split())}"
    return "pass", ""


def run_entry(
    op: Any, dtype: torch.dtype, limit: int | None = None, backward: bool = False, seed: int = 0
) -> Iterator[tuple[str, str, Any]]:
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=backward))
        step = -(-len(samples) // limit) if limit and samples else 1
        for sample, opt_level in zip(samples[::step], itertools.cycle([0, 0, 0, 2])):
            yield *(run_gradients if backward else run_sample)(op, sample, opt_level), sample


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="entries to run (default: all)")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument(
        "--limit", type=int, default=6, help="the most samples from one entry; 0 takes all"
    )
    parser.add_argument("--verbose", action="store_true", help="also list what is unsupported")
    parser.add_argument("--gradients", action="store_true", help="best with --dtype float64")
    parser.add_argument("--seed", type=int, default=2410)
    options = parser.parse_args()
    torch.set_num_threads(1)
    dtype = getattr(torch, options.dtype)
    entries: Counter[str] = Counter()
    samples: Counter[str] = Counter()
    for op in op_db:
        if dtype not in op.supported_dtypes("cpu") or op.name not in (options.names or [op.name]):
            continue
        if options.gradients and not op.supports_autograd:
            continue
        counts: Counter[str] = Counter()
        results = run_entry(op, dtype, options.limit, options.gradients, options.seed)
        for outcome, reason, sample in results:
            counts[outcome] += 1
            if counts[outcome] == 1 and outcome == "wrong":
                print(
                    f"wrong {op.full_name}: {reason[:300]}\n    {sample.summary()[:300]}",
                    flush=True,
                )
            elif counts[outcome] == 1 and outcome != "pass" and options.verbose:
                print(f"{outcome} {op.full_name}: {reason[:90]!r}", flush=True)
        samples += counts
        worst = next((o for o in OUTCOMES if counts[o]), None)
        entries[worst or "without samples"] += 1
    print(f"entries, by their worst {options.dtype} sample: {dict(entries)}")
    print(f"samples: {dict(samples)}")
    return 1 if samples["wrong"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
