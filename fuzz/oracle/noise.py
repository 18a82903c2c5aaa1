"""Runs a program in float64, with each inexact op's result nudged by its own rounding error."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, Program, dialect, schema
from corpus.program.eager import Step, evaluate, execute, tensors_in
from corpus.program.edit import owners
from corpus.program.facts import Rounding, facts
from corpus.tensors import copy_tensor, dense, is_plain, real
from fuzz.oracle.allowance import (
    COMPOSITES,
    HALF_SHARE,
    WIDE,
    coarsest,
    eps,
    error_scale,
    is_exact,
    is_half,
    rounded,
)
from fuzz.oracle.record import Recorded, observed, shares_memory

_SHALLOW, _LEAST_SHARE = 12, 0.4  # along a deeper chain, errors are typical and not the worst
_NEAR_ZERO = 3  # times a result's own error: those of its operands may bring it there too
_LARGE_SUM = 1 << 17  # elements of its operands
PROBE_ULPS, HALF_PROBE_ULPS = 256.0, 4.0


@dataclass(frozen=True)
class Noise:
    """One imagined compiler. Its errors are up to `scale` ulps. None is plain float64."""

    seed: int = 0
    scale: float | None = None
    half_sums: bool = False
    # A probe errs far more than any compiler, and never rounds. With -1 it mirrors the one with 1,
    # so that one of the two crosses any step that lies near.
    probe: int = 0


def wide_run(
    program: Program,
    binding: int,
    seen: dict[str, Recorded],
    noise: Noise,
    move: Callable[[Tensor], Tensor] | None = None,
) -> list[Tensor]:
    """What a caller sees after one run."""
    weights = {each.name for each in program.inputs if each.role != "input"}
    sampler = _Sampler(seen, noise, weights)
    still = _blank_states(program, binding) if move else set()

    def prepare(tensor: Tensor) -> Tensor:
        return move(_widened(tensor)) if move and id(tensor) not in still else _widened(tensor)

    with _default_dtype(WIDE):
        trace = evaluate(program, binding, sampler.step, prepare)
    return observed(trace)


def _blank_states(program: Program, binding: int) -> set[int]:
    """An optimiser's state starts at zero, and a sum of squares cannot lie below that."""
    memory, refs = owners(program), (ref for call in program.calls for ref in schema.written(call))
    written = {name for ref in refs for name in memory[ref.name]}
    states = (each.value(binding) for each in program.inputs if each.name in written)
    return {id(each) for each in states if is_plain(each) and not each.any()}


def _wide(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype.is_complex else WIDE if dtype.is_floating_point else dtype


def _rounds(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _widened(tensor: Tensor) -> Tensor:
    return copy_tensor(tensor, _wide(tensor.dtype))


@contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def _map(value: Any, change: Callable[[Any], Any]) -> Any:
    """Change each leaf of an argument list or a result, in the order of `tensors_in`."""
    if isinstance(value, tuple | list):
        return tuple([_map(each, change) for each in value])
    if isinstance(value, dict):
        return {key: _map(each, change) for key, each in value.items()}
    return change(value)


def _is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and _rounds(value.dtype) and is_plain(value)


def _tamed(arg: Any) -> Any:
    return torch.where(arg.isinf(), arg.sgn(), arg) if _is_float(arg) else arg


def _nan_without_infinities(run: Step, call: Call, arguments: Any) -> Iterator[Tensor]:
    """For each result, the elements that are NaN even if the operands' infinities are finite."""
    try:
        results = tensors_in(run(call, *_map(arguments, _tamed)))
    except (RuntimeError, IndexError):
        return iter(())
    return (each.isnan() for each in results)


class _Sampler:
    """For each call it decides how to round, and how far to be off."""

    def __init__(self, seen: dict[str, Recorded], noise: Noise, weights: set[str]) -> None:
        self.seen, self.noise, self.weights = seen, noise, weights
        self.offsets: dict[str, Tensor] = {}  # the constants that a chain of sums has added so far
        self.varies = noise.scale is not None
        self.choices = random.Random(noise.seed)
        self.generator = torch.Generator().manual_seed(noise.seed)

    def step(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        seen = self.seen[call.name]
        if seen.only_reshapes or not any(map(_rounds, (*seen.operands, *seen.results))):
            return execute(call, args, kwargs)
        if facts(call.op).sees_bits or call.op == "aten.view.dtype":
            return _natively(call, args, kwargs, seen)
        kind, widely = seen.kind, dialect(call.namespace).execute_wide
        if seen.is_only_a_view and not widely:
            return execute(call, args, kwargs)
        # A fused kernel keeps intermediates in a wider type; an unfused one rounds each.
        rounds = self.varies and self.choices.random() < 0.5 and not self.noise.probe
        if rounds and kind in COMPOSITES and self.choices.random() < 0.5:
            # Eager's own kernel is right too, with whatever it does to such operands.
            return _natively(call, args, kwargs, seen)
        wide_call, operands = replace(call, autocast=None), tensors_in((args, *kwargs.values()))
        run: Step = partial(widely, seen.operands) if widely else execute
        wide_args, wide_kwargs = self._arguments(call, (args, kwargs), kind, rounds)
        if self.varies and WIDE in seen.results:
            # A compiler may take such a default as the standard spells it, with all its digits.
            for key, value in dialect(call.namespace).rounded_defaults(call).items():
                wide_kwargs[key] = value * (1 + self.choices.choice((-1, 1)) * eps(torch.float32))
        kept_nans: Iterator[Tensor] = iter(())
        if kind in COMPOSITES and self.varies and any(dense(t).isinf().any() for t in operands):
            kept_nans = _nan_without_infinities(run, wide_call, (wide_args, wide_kwargs))
        writes = bool(schema.written(call))
        before = (args[0].clone(), *args[1:]) if writes and kind is Rounding.SUMS else args
        norm = partial(_norm_of_terms, wide_call, before, kwargs, run)
        try:
            result = run(wide_call, wide_args, wide_kwargs)
        except (RuntimeError, TypeError):
            # An error may have put an operand outside the op's domain. The result still rounds.
            try:
                still = _Sampler(self.seen, Noise(), self.weights)
                result = run(wide_call, *still._arguments(call, (args, kwargs), kind, False))
            except (RuntimeError, TypeError):
                return _natively(call, args, kwargs, seen)
        folded = self._folded(call, args) if self.varies else None
        if writes and result is not args[0] and isinstance(result, Tensor):
            result = args[0].copy_(result)
        kinds, mirrors = iter(zip(seen.results, seen.views, strict=True)), self.noise.probe < 0

        def finish(tensor: Any) -> Any:
            if not isinstance(tensor, Tensor):
                return tensor
            (dtype, is_view), kept = next(kinds, (tensor.dtype, True)), next(kept_nans, None)
            if not is_view and shares_memory(tensor, operands):
                tensor = tensor.clone()  # a cast, which in float64 gave its operand back
            if not _is_float(tensor) or not self.varies or (is_view and not writes):
                return tensor
            moved = tensor
            if kind not in (Rounding.MOVES, Rounding.EXACT) and tensor.numel():
                size = self._size(call, tensor, operands, dtype.to_real(), norm)
                if folded is not None and not dtype.is_complex:
                    size = size + torch.where(is_exact(folded, dtype), 0, folded.abs())
                # Each part of a complex number may be off by ulps of the whole.
                size = size.unsqueeze(-1) if dtype.is_complex and size.dim() else size
                moved = self._nudged(real(tensor), size, call, dtype.to_real())
                moved = torch.view_as_complex(moved.contiguous()) if dtype.is_complex else moved
            if kept is not None and kept.shape == moved.shape and self.choices.random() < 0.5:
                # Two infinities need not meet.
                moved = torch.where(moved.isnan() & ~kept, math.inf, moved)
            if kind is not Rounding.MOVES and (self.choices.random() < 0.5) != mirrors:
                moved = torch.where((moved == 0) | moved.isnan(), -moved, moved)
            moved = rounded(moved, dtype) if rounds else moved
            return tensor if moved is tensor else tensor.copy_(moved)

        return _map(result, finish)

    def _size(
        self,
        call: Call,
        result: Tensor,
        operands: list[Tensor],
        dtype: torch.dtype,
        norm: Callable[[int], Tensor],
    ) -> Tensor:
        seen, in_half = self.seen[call.name], self.noise.half_sums
        if in_half in seen.sizes and seen.sizes[in_half].shape == result.shape:
            return seen.sizes[in_half]
        size = error_scale(call, seen, result, [*map(dense, operands)], dtype, norm, in_half)
        if seen.kind is Rounding.SUMS and sum(t.numel() for t in operands) > _LARGE_SUM:
            seen.sizes[in_half] = size
        return size

    def _folded(self, call: Call, args: tuple[Any, ...]) -> Tensor | None:
        """The `a + b` that a compiler may round first in `(x + a) + b`, if both are constants."""
        if call.operator.lower() not in ("add", "sub") or len(args) != 2 or call.kwargs:
            return None
        names = [getattr(each, "name", None) for each in call.args]
        varying = [name for name in names if name and name not in self.weights]
        if len(varying) != 1 or any(torch.as_tensor(each).is_complex() for each in args):
            return None
        earlier = self.offsets.get(varying[0], torch.zeros(()))
        left, right = (
            earlier if name in varying else torch.as_tensor(each).double()
            for name, each in zip(names, args, strict=True)
        )
        self.offsets[call.name] = left + right if call.operator.lower() == "add" else left - right
        return self.offsets[call.name] if varying[0] in self.offsets else None

    def _arguments(self, call: Call, arguments: Any, kind: Rounding, rounds: bool) -> Any:
        seen = self.seen[call.name]
        floats = [each.to_real() for each in (*seen.results, *seen.operands) if _rounds(each)]
        computes_in, dtypes = floats[0], iter(seen.operands)
        # Eager holds a Python scalar in float32 or in the half type, depending on the op.
        scalars_in = computes_in if rounds or computes_in == WIDE else torch.float32
        if kind is Rounding.BASIC and not rounds and self.varies and self.choices.random() < 0.5:
            scalars_in = WIDE  # to keep all its digits is more exact, and no bug
        if self.noise.probe:
            scalars_in = WIDE if self.noise.probe > 0 else computes_in
        labels = tensors_in(arguments[0])[-1] if facts(call.op).labels else None
        scale = arguments[0][:2][-1] if facts(call.op).quantises else None
        makes_values = not seen.operands  # the bounds of `arange` decide its length
        # A comparison or an `argmax` adds no error, so it must get the ties of exact values right.
        decides = bool(seen.results) and not _rounds(seen.results[0])

        def change(arg: Any) -> Any:
            if isinstance(arg, torch.dtype):
                return _wide(arg)
            if isinstance(arg, float) and not makes_values:
                held = torch.tensor(arg, dtype=WIDE).to(scalars_in).item()
                return held if math.isfinite(held) and held else arg
            if not isinstance(arg, Tensor) or not (_rounds(own := next(dtypes)) and is_plain(arg)):
                return arg
            if kind is Rounding.MOVES or not (seen.results or arg is scale) or not self.varies:
                return arg
            if seen.reads_stored:
                return rounded(arg, own)
            is_label, is_scale = arg is labels, arg is scale
            if rounds and not decides:
                arg = rounded(arg, computes_in)
            elif kind is Rounding.BASIC and self.noise.probe and call.operator.lower() != "mul":
                moved = arg * (1 + self._error(arg, self._ulps(call, own)) * eps(own))
                arg = torch.where(is_exact(arg, own), arg, moved)
            elif kind is Rounding.BASIC and self.choices.random() < 0.5 and not self.noise.probe:
                arg = rounded(arg, own)  # one operand from memory, another from a fused product
            if kind in COMPOSITES and not is_label:
                unit = coarsest(call, seen, computes_in)
                moved = arg * (1 + self._error(arg, self._ulps(call, unit)) * eps(unit))
                # A quantiser may turn a tie either way.
                exact = is_exact(arg, own) & (not is_scale)
                arg = torch.where(exact, arg, moved) if decides else moved
            return arg

        def change_unless_nested(arg: Any) -> Any:
            # Floats in a list are scale factors, which decide sizes and not values.
            is_scales = isinstance(arg, tuple) and all(isinstance(each, float) for each in arg)
            return arg if is_scales else _map(arg, change)

        args, kwargs = arguments
        return (
            tuple(change_unless_nested(arg) for arg in args),
            {key: change_unless_nested(arg) for key, arg in kwargs.items()},
        )

    def _ulps(self, call: Call, dtype: torch.dtype) -> float:
        if self.noise.probe:
            return HALF_PROBE_ULPS if is_half(dtype) else PROBE_ULPS
        typical = max(_LEAST_SHARE, math.sqrt(_SHALLOW / max(self.seen[call.name].depth, _SHALLOW)))
        return (self.noise.scale or 0) * typical * (HALF_SHARE if is_half(dtype) else 1)

    def _error(self, like: Tensor, ulps: float) -> Tensor:
        """Errors in ulps. They are sometimes all alike, as those of equal operands are."""
        ulps *= self.noise.probe or 1
        if self.choices.random() < 0.25 and not self.noise.probe:
            return torch.full((), self.choices.choice((-ulps, ulps)), dtype=WIDE)
        return torch.empty(like.shape, dtype=WIDE).uniform_(-1, 1, generator=self.generator) * ulps

    def _nudged(self, tensor: Tensor, size: Tensor, call: Call, dtype: torch.dtype) -> Tensor:
        kind = (seen := self.seen[call.name]).kind
        unit = coarsest(call, seen, dtype)
        limits, ulps = torch.finfo(unit), self._ulps(call, unit)
        # Subnormals may be flushed to zero, except float16's, which are computed in float32.
        smallest = limits.tiny * (limits.eps if limits.dtype == "float16" else 1)
        ulp = torch.where(size > 0, size * limits.eps + smallest, 0).nan_to_num(0, 0, 0)
        moved = tensor + self._error(tensor, ulps) * ulp
        if self.noise.probe:
            return moved
        if kind in (Rounding.BASIC, Rounding.RELATIVE, Rounding.ABSOLUTE):
            moved = torch.where(moved.sign() * tensor.sign() < 0, tensor * 0, moved)
        if self.choices.random() < 0.25:  # cancel exactly, so that a pole downstream is met
            moved = torch.where(tensor.abs() <= ulp * ulps * _NEAR_ZERO, tensor * 0, moved)
        if kind in (Rounding.ABSOLUTE, *COMPOSITES) and self.choices.random() < 0.5:
            # Whether an infinity survives or meets another depends on the algorithm.
            return torch.where(tensor.isinf(), math.nan, moved)
        return torch.where(tensor.isfinite(), moved, tensor)


def _natively(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any], seen: Recorded) -> Any:
    dtypes = iter(seen.operands)
    narrow_args, narrow_kwargs = _map(
        (args, kwargs), lambda arg: arg.to(next(dtypes)) if isinstance(arg, Tensor) else arg
    )
    with _default_dtype(torch.float32):
        result = execute(call, narrow_args, narrow_kwargs)
    if schema.written(call) and isinstance(result, Tensor):
        return args[0].copy_(result)
    return _map(
        result, lambda each: each.to(_wide(each.dtype)) if isinstance(each, Tensor) else each
    )


def _norm_of_terms(
    call: Call, args: tuple[Any, ...], kwargs: dict[str, Any], run: Step, power: int
) -> Tensor:
    """The same call, on that power of the operands' magnitudes."""

    def magnitude(arg: Any) -> Any:
        if isinstance(arg, torch.dtype):
            return _wide(arg)
        if _is_float(arg):
            return (arg.abs() if power == 1 else arg.abs() ** power).to(arg.dtype)
        return abs(arg) if isinstance(arg, float) else arg

    weights: dict[str, Any] = {
        k: abs(kwargs[k]) ** power for k in ("alpha", "beta", "value") if k in kwargs
    }
    args, kwargs = _map((args, kwargs), magnitude)
    total = dense(tensors_in(run(call, args, {**kwargs, **weights}))[0]).abs()
    return total if power == 1 else total ** (1 / power)
