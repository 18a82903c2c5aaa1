"""Eager PyTorch with faults planted around the ops, after kinds of public bugs.

    fuzz run --target benchmarks/yardstick/surroundings.py:target \\
        --with aliases,calls,python,control-flow,errors

A fault gets a `Run`, and makes its call in the way that a careless compiler would.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Any
from unittest.mock import patch

import torch
from interception import Intercept, Op
from torch.utils._pytree import tree_leaves, tree_map

from corpus.aten.plain_flow import plain_control_flow


@dataclass
class Run:
    """One compiled function."""

    module: Any
    call: Callable[..., Any]
    kept: dict[Any, Any] = field(default_factory=dict)

    def first(self, key: Any, value: Any) -> Any:
        """What this was in the first call."""
        return self.kept.setdefault(key, value)


FAULTS: dict[str, Callable[..., Any]] = {}


def fault(function: Callable[..., Any]) -> Callable[..., Any]:
    return FAULTS.setdefault(function.__name__, function)


def _share(a: Any, b: Any) -> bool:
    return torch.is_tensor(a) and torch.is_tensor(b) and a.untyped_storage() is b.untyped_storage()


def _intercepted(run: Run, inputs: Any, names: str, change: Callable[[Op], Any]) -> Any:
    with Intercept(lambda op: change(op) if op.name in names.split() else op.run()):
        return run.call(*inputs)


# Aliases


@fault
def same_tensor_taken_for_two(run: Run, *inputs: Any) -> Any:
    again = [any(x is y for y in inputs[:at]) and torch.is_tensor(x) for at, x in enumerate(inputs)]
    return run.call(*(x.clone() if twice else x for x, twice in zip(inputs, again, strict=True)))


@fault
def overlap_goes_unseen(run: Run, *inputs: Any) -> Any:
    """Each input is worked on in a copy, which is written back."""
    pairs = combinations(inputs, 2)
    shared = [b for a, b in pairs if _share(a, b) and a.data_ptr() != b.data_ptr()]
    copies = {id(x): (x, x.clone(), x.clone()) for x in shared if x.is_floating_point()}
    result = run.call(*(copies[id(x)][1] if id(x) in copies else x for x in inputs))
    for x, after, before in copies.values():
        if not after.equal(before):
            x.data.copy_(after)
    return result


@fault
def view_of_an_input_loses_its_offset(run: Run, *inputs: Any) -> Any:
    def rebuilt(out: torch.Tensor) -> torch.Tensor:
        base = next((x for x in inputs if _share(x, out) and x is not out), None)
        if base is None or not out.numel() or out.storage_offset() <= base.storage_offset():
            return out
        return out.as_strided(out.shape, out.stride(), base.storage_offset())

    return tree_map(rebuilt, run.call(*inputs))


@fault
def transposed_input_returned_as_a_copy(run: Run, *inputs: Any) -> Any:
    def copied(out: torch.Tensor) -> torch.Tensor:
        is_view = any(_share(x, out) and x.stride() == out.stride()[::-1] for x in inputs)
        return out.clone() if is_view and out.dim() == 2 and not out.is_contiguous() else out

    return tree_map(copied, run.call(*inputs))


@fault
def equal_outputs_merged(run: Run, *inputs: Any) -> Any:
    outs = tree_leaves(result := run.call(*inputs))
    for at, other in combinations(range(len(outs)), 2):
        a, b = outs[at], outs[other]
        if a.dtype == b.dtype and a.equal(b) and a.stride() == b.stride() and not _share(a, b):
            outs[other] = a
    return result if torch.is_tensor(result) else outs


@fault
def tied_weights_come_apart(run: Run, *inputs: Any) -> Any:
    named = [*run.module._buffers.items(), *run.module._parameters.items()]
    tied = {name: b for (_, a), (name, b) in combinations(named, 2) if a is b}
    table = run.first("copies", {name: each.detach().clone() for name, each in tied.items()})
    with patch.dict(vars(run.module), table):
        return run.call(*inputs)


@fault
def resized_out_filled_backwards(run: Run, *inputs: Any) -> Any:
    def flat(op: Op) -> Any:
        was_empty = op["out"] is not None and not op["out"].numel()
        result = op.run()
        return result.copy_(result.flatten().flip(0).view(result.shape)) if was_empty else result

    return _intercepted(run, inputs, "div", flat)


# Calls


@fault
def result_buffer_used_again(run: Run, *inputs: Any) -> Any:
    out = tree_leaves(result := run.call(*inputs))[0]
    held = run.first("out", out)
    if held is not out and (held.shape, held.dtype) == (out.shape, out.dtype) and out.dim() == 3:
        held.data.copy_(out) if held.is_contiguous() and not held.is_inference() else None
    return result


@fault
def parameters_frozen(run: Run, *inputs: Any) -> Any:
    now = {name: each.detach().clone() for name, each in run.module._parameters.items()}
    first = run.first("parameters", now)
    stale = {n: t for n, t in first.items() if t.dtype == now[n].dtype and not t.equal(now[n])}
    with patch.dict(vars(run.module), stale):
        return run.call(*inputs)


@fault
def replaced_buffer_goes_unseen(run: Run, *inputs: Any) -> Any:
    now = run.module._buffers
    first = run.first("buffers", dict(now))
    stale = {
        name: t for name, t in first.items() if t is not now[name] and t.dtype == now[name].dtype
    }
    with patch.dict(vars(run.module), stale):
        return run.call(*inputs)


@fault
def float_argument_baked_in(run: Run, *inputs: Any) -> Any:
    return run.call(*(run.first("float", x) if isinstance(x, float) else x for x in inputs))


def _stale(name: str, run: Run, *inputs: Any) -> Any:
    now = vars(run.module).get(name)
    if now is None or run.first(name, now) == now:
        return run.call(*inputs)
    setattr(run.module, name, run.kept[name])
    try:
        return run.call(*inputs)
    finally:
        setattr(run.module, name, now)


FAULTS["member_baked_in"] = partial(_stale, "number")
FAULTS["flag_has_no_guard"] = partial(_stale, "flag")
FAULTS["mode_has_no_guard"] = partial(_stale, "training")


@fault
def later_hooks_ignored(run: Run, *inputs: Any) -> Any:
    for part in run.module.children():
        part._forward_hooks.clear()
    return run.call(*inputs)


@fault
def added_layers_ignored(run: Run, *inputs: Any) -> Any:
    if layers := getattr(run.module, "layers", None):
        del layers[run.first("layers", len(layers)) :]
    return run.call(*inputs)


@fault
def strides_baked_in(run: Run, *inputs: Any) -> Any:
    def as_at_first(at: int, x: Any) -> Any:
        if not torch.is_tensor(x):
            return x
        shape, strides = run.first(at, (x.shape, x.stride()))
        is_transposed = x.shape == shape and x.dim() > 1 and x.mT.is_contiguous()
        is_dense = strides == torch.empty(shape, device="meta").stride()
        return x.as_strided(shape, strides) if is_transposed and is_dense else x

    return run.call(*map(as_at_first, range(len(inputs)), inputs))


@fault
def later_autocast_ignored(run: Run, *inputs: Any) -> Any:
    if not torch.is_autocast_enabled("cpu"):
        return run.call(*inputs)
    with torch.autocast("cpu", enabled=False):
        return run.call(*inputs)


@fault
def size_one_keeps_the_first_size(run: Run, *inputs: Any) -> Any:
    def like_the_first(at: int, out: torch.Tensor) -> torch.Tensor:
        shape = run.first(at, out.shape)
        is_one = out.dim() == len(shape) > 0 and len(out) == 1 and out.shape[1:] == shape[1:]
        return out.expand(shape) if is_one else out

    outs = tree_leaves(run.call(*inputs))
    return [*map(like_the_first, range(len(outs)), outs)]


# Python, control flow and errors


@fault
def counter_moves_while_tracing(run: Run, *inputs: Any) -> Any:
    if hasattr(run.module, "count") and run.first("traced", token := object()) is token:
        run.module.count += 1
    return run.call(*inputs)


@fault
def list_changes_lost(run: Run, *inputs: Any) -> Any:
    before = list(getattr(run.module, "log", ()))
    result = run.call(*inputs)
    if hasattr(run.module, "log"):
        run.module.log[:] = before
    return result


@fault
def custom_write_lost(run: Run, *inputs: Any) -> Any:
    return _intercepted(run, inputs, "halve_", lambda op: None)


@fault
def cond_takes_the_true_branch(run: Run, *inputs: Any) -> Any:
    with patch.object(torch, "cond", lambda _, yes, no, operands: yes(*operands)):
        return run.call(*inputs)


@fault
def loop_runs_once(run: Run, *inputs: Any) -> Any:
    with patch.object(torch, "while_loop", lambda _, body, carried: body(*carried)):
        return run.call(*inputs)


@fault
def index_is_not_checked(run: Run, *inputs: Any) -> Any:
    def clamped(op: Op) -> Any:
        size = op.x.shape[op["dim"]] if op.x.dim() else 1
        return op.run(index=op["index"].clamp(0, max(size - 1, 0)))

    return _intercepted(run, inputs, "index_select", clamped)


def target(
    module: torch.nn.Module, example_inputs: Any, dynamic_shapes: Any, only: str = "", **_: str
) -> Callable[..., Any]:
    function: Callable[..., Any] = module
    for name in only.split("+") if only else FAULTS:
        function = partial(FAULTS[name], Run(module, function))
    return plain_control_flow()(function)
