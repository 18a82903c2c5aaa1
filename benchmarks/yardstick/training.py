"""Eager PyTorch with a second set of faults in training. No rule of triage was tuned on them.

fuzz run --target benchmarks/yardstick/training.py:target --with gradients
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from interception import Op, in_backward, nodes_behind
from torch.utils._pytree import tree_leaves

FAULTS = """sigmoid_slope_squared hardtanh_keeps_default_bounds average_pool_counts_padding
    log_softmax_forgets_the_sum select_writes_to_the_first cumsum_not_flipped elu_forgets_alpha
    half_tanh_gradient_clipped repeat_gradient_halved retained_graph_doubles
    strided_gradient_read_once last_parameter_gets_nothing""".split()  # noqa: SIM905


def _backward_call(on: set[str], node: str, op: Op) -> Any:
    if op.name == "sigmoid_backward" and "sigmoid_slope_squared" in on:
        return op.run() * op["output"]
    if op.name == "hardtanh_backward" and "hardtanh_keeps_default_bounds" in on:
        return op.run(min_val=-1, max_val=1)
    if op.name == "avg_pool2d_backward" and "average_pool_counts_padding" in on:
        return op.run(count_include_pad=True)
    if op.name == "_log_softmax_backward_data" and "log_softmax_forgets_the_sum" in on:
        return op.x.to(op.run().dtype).clone()
    if op.name == "select_backward" and "select_writes_to_the_first" in on:
        return op.run(index=0)
    if op.name == "flip" and node.startswith("Cumsum") and "cumsum_not_flipped" in on:
        return op.x.clone()
    if op.name == "elu_backward" and "elu_forgets_alpha" in on:
        return op.run(alpha=1)
    if op.name == "tanh_backward" and op.x.dtype == torch.float16:  # noqa: SIM102
        if "half_tanh_gradient_clipped" in on:
            return op.run().clamp(-0.5, 0.5)
    if op.name == "sum" and node.startswith("Repeat") and "repeat_gradient_halved" in on:
        return op.run() / 2
    return op.run()


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    on = set(only.split("+") if only else FAULTS)

    def incoming(seen: list[int], gradient: Any) -> Any:
        seen.append(1)
        if gradient is None:
            return None
        if len(seen) > 1 and "retained_graph_doubles" in on:
            return gradient * 2
        is_strided = not gradient.is_contiguous() and 0 not in gradient.stride()
        if is_strided and "strided_gradient_read_once" in on:
            return gradient.flatten()[:1].expand(gradient.numel()).reshape(gradient.shape)
        return gradient

    def compiled(*inputs: Any) -> Any:
        result = in_backward(module(*inputs), lambda node, op: _backward_call(on, node, op))
        for out in {id(each): each for each in tree_leaves(result)}.values():
            if getattr(out, "grad_fn", None) is not None:
                seen: list[int] = []
                out.register_hook(lambda gradient, seen=seen: incoming(seen, gradient))
        weights = [each for each in module.parameters() if each.requires_grad]
        if len(weights) > 3 and "last_parameter_gets_nothing" in on:
            for node in nodes_behind(result):
                if getattr(node, "variable", None) is weights[-1]:
                    node.register_prehook(
                        lambda given: tuple(g if g is None else g * 0 for g in given)
                    )
        return result

    return compiled
