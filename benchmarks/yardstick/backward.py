"""Eager PyTorch with faults planted in its backward passes, after kinds of public bugs.

    fuzz run --target benchmarks/yardstick/backward.py:target --with gradients

A fault of a call sees each ATen call of some autograd nodes, and gives a wrong result, or None to
leave it alone. A fault of a step gets the module, and gives what is called in its place.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest.mock import patch

import torch
from interception import Intercept, Op, in_backward, nodes_behind
from torch.utils._pytree import tree_leaves

Function = Callable[..., Any]
CALLS: dict[str, tuple[str, frozenset[str], Function]] = {}
STEPS: dict[str, Callable[[Function, torch.nn.Module], Function]] = {}


def of_call(names: str, node: str = "") -> Callable[[Function], Function]:
    return lambda f: CALLS.setdefault(f.__name__, (node, frozenset(names.split()), f))[2]


def of_step(function: Function) -> Function:
    return STEPS.setdefault(function.__name__, function)


@of_call("index_put _index_put_impl_ index_put_", "Index")
def repeated_indices_overwrite(op: Op) -> Any:
    return op.run(accumulate=False)


@of_call("embedding_dense_backward")
def padding_row_gets_a_gradient(op: Op) -> Any:
    return op.run(padding_idx=-1)


@of_call("sum", "Expand")
def expansion_is_averaged(op: Op) -> Any:
    return (total := op.run()) * (total.numel() / op.x.numel())


@of_call("gelu_backward")
def gelu_approximation_forgotten(op: Op) -> Any:
    return op.run(approximate="none")


@of_call("_softmax_backward_data")
def softmax_over_the_last_dim(op: Op) -> Any:
    return op.run(dim=-1)


@of_call("native_layer_norm_backward")
def layer_norm_forgets_its_weight(op: Op) -> Any:
    return None if op["weight"] is None else op.run(weight=torch.ones_like(op["weight"]))


@of_call("native_batch_norm_backward")
def batch_statistics_taken_as_constants(op: Op) -> Any:
    variance = op["save_invstd"].pow(-2) - op["eps"] if op["train"] else None
    if variance is not None:
        return op.run(train=False, running_mean=op["save_mean"], running_var=variance)


@of_call("convolution_backward")
def bias_gradient_from_the_first_sample(op: Op) -> Any:
    *others, bias = op.run()
    if bias is not None and len(op.x) > 1:
        return (*others, op.x[0].flatten(1).sum(1))


@of_call("max_pool2d_with_indices_backward")
def overlapping_windows_overwrite(op: Op) -> Any:
    zeros = torch.zeros_like(op["self"]).flatten(-2)
    return zeros.scatter(-1, op["indices"].flatten(-2), op.x.flatten(-2)).view(op["self"].shape)


@of_call("leaky_relu_backward")
def negative_slope_at_its_default(op: Op) -> Any:
    return op.run(negative_slope=0.01)


@of_call("slice_backward")
def slice_step_forgotten(op: Op) -> Any:
    start = (op["start"] + op["input_sizes"][op["dim"]]) % op["input_sizes"][op["dim"]]
    return op.run(step=1, start=start, end=start + op.x.shape[op["dim"]])


@of_call("mm bmm")
def float64_gradient_in_float32(op: Op) -> Any:
    return op.map(lambda t: t.float()).run().double() if op.x.dtype == torch.float64 else None


def _hooked(function: Function, hook: Function) -> Function:
    def call(*inputs: Any) -> Any:
        for out in tree_leaves(result := function(*inputs)):
            if out.grad_fn is not None:
                out.register_hook(lambda g: None if g is None else hook(g))
        return result

    return call


@of_step
def incoming_strides_ignored(function: Function, module: torch.nn.Module) -> Function:
    def as_dense(g: torch.Tensor) -> torch.Tensor:
        dense = torch.empty(g.shape, device="meta").stride()
        is_whole = g.untyped_storage().nbytes() == g.nbytes and 0 not in g.stride()
        return g.as_strided(g.shape, dense) if is_whole else g

    return _hooked(function, as_dense)


@of_step
def saved_values_spoilt_by_the_first_backward(function: Function, _: torch.nn.Module) -> Function:
    def call(*inputs: Any) -> Any:
        for node in nodes_behind(result := function(*inputs)):
            if hasattr(node, "_raw_saved_result"):
                runs: list[int] = []

                def spoil(given: Any, runs: list[int] = runs) -> Any:
                    runs.append(1)
                    return given if len(runs) < 2 else tuple(g if g is None else -g for g in given)

                node.register_prehook(spoil)
        return result

    return call


@of_step
def accumulation_overwrites(function: Function, module: torch.nn.Module) -> Function:
    def call(*inputs: Any) -> Any:
        module.zero_grad()
        return function(*inputs)

    return call


@of_step
def detach_ignored(function: Function, module: torch.nn.Module) -> Function:
    detach = torch.Tensor.detach

    def call(*inputs: Any) -> Any:
        with patch.object(torch.Tensor, "detach", lambda t: t[...] if t.grad_fn else detach(t)):
            return function(*inputs)

    return call


@of_step
def no_grad_ignored(function: Function, module: torch.nn.Module) -> Function:
    def call(*inputs: Any) -> Any:
        with patch.object(torch, "no_grad", suppress):
            return function(*inputs)

    return call


@of_step
def value_used_twice_counted_once(function: Function, module: torch.nn.Module) -> Function:
    def call(*inputs: Any) -> Any:
        for node in nodes_behind(result := function(*inputs)):
            edges = node.next_functions
            if len(edges) == 2 and edges[0] == edges[1] and edges[0][0] is not None:
                node.register_hook(lambda g, _: g if g[1] is None else (g[0], g[1] * 0))
        return result

    return call


@of_step
def running_variance_is_biased(function: Function, module: torch.nn.Module) -> Function:
    def handle(op: Op) -> Any:
        result = op.run()
        if op.name == "native_batch_norm" and op["training"] and op["running_var"] is not None:
            op["running_var"].mul_(1 - op["momentum"] * op.x.shape[1] / op.x.numel())
        return result

    return lambda *inputs: _under(Intercept(handle), function, inputs)


def _under(mode: Any, function: Function, inputs: Any) -> Any:
    with mode:
        return function(*inputs)


FAULTS = [*CALLS, *STEPS]


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Function:
    chosen = only.split("+") if only else FAULTS

    def handle(node: str, op: Op) -> Any:
        for prefix, names, fault in (CALLS[name] for name in chosen if name in CALLS):
            with suppress(RuntimeError, ZeroDivisionError):  # it does not apply to such arguments
                if (
                    op.name in names
                    and node.startswith(prefix)
                    and (wrong := fault(op)) is not None
                ):
                    return wrong
        return op.run()

    function: Function = lambda *inputs: in_backward(module(*inputs), handle)  # noqa: E731
    for name in (name for name in chosen if name in STEPS):
        function = STEPS[name](function, module)
    return function
