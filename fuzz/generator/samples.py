"""PyTorch's own samples of its operators, modules and optimisers, from the installed package."""

from __future__ import annotations

import random
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import islice
from typing import Any, cast

import torch
from torch.utils import _pytree as pytree

from corpus.aten.call_trace import trace_call
from corpus.program import Program
from fuzz.generator.choices import require
from fuzz.generator.table import operator_name

_MOST_SAMPLES = 400
_DTYPES = (torch.float32, torch.int64, torch.float64, torch.bool, torch.complex64)


@dataclass(frozen=True)
class Sample:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    in_place: Callable[..., Any] | None = None  # the function's twin

    def program(self, is_rejected: bool = False) -> Program:
        if is_rejected:
            return trace_call(self.function, self.args, self.kwargs, is_rejected)
        require(self._traced)
        return cast(Program, self._traced)

    @cached_property
    def _traced(self) -> Program | None:
        with suppress(Exception):  # as of a sparse tensor, or an op for another device
            return trace_call(self.function, self.args, self.kwargs)
        return None

    @cached_property
    def traits(self) -> frozenset[str]:
        leaves = pytree.tree_leaves_with_path((self.args, self.kwargs))
        return frozenset(f"{path} {_kind(leaf)}" for path, leaf in leaves)

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether it has enough elements for a wrong order or a wrong sum to show."""
        leaves = pytree.tree_leaves((self.args, self.kwargs))
        sizes = [each.numel() for each in leaves if torch.is_tensor(each)]
        return not sizes or (sizes[0] > 2 and all(sizes))


@dataclass
class Subject:
    """An operator, a module or an optimiser."""

    name: str
    make: Callable[[], Iterable[Sample]]
    make_invalid: Callable[[], Iterable[Sample]] = tuple
    optimiser: Any = None  # its entry in PyTorch's table, if it is one

    @cached_property
    def samples(self) -> list[Sample]:
        return _most_unlike_first(self._made(self.make))

    @cached_property
    def invalid(self) -> list[Sample]:
        return self._made(self.make_invalid)

    def _made(self, make: Callable[[], Iterable[Sample]]) -> list[Sample]:
        """Those that come before an error, as of a package that PyTorch's tests expect."""
        found: list[Sample] = []
        with seeded(self.name), suppress(Exception):
            found.extend(islice(make(), _MOST_SAMPLES))
        return found


@contextmanager
def seeded(name: str) -> Iterator[None]:
    state = random.getstate()
    try:
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            random.seed(name)
            torch.default_generator.manual_seed(random.getrandbits(32))
            yield
    finally:
        random.setstate(state)


def _kind(leaf: Any) -> str:
    if torch.is_tensor(leaf):
        is_dense = leaf.layout == torch.strided and leaf.is_contiguous()
        return f"{leaf.dim()} {leaf.dtype} {min(leaf.numel(), 2)} {is_dense}"
    if type(leaf) in (int, float):
        return f"{type(leaf)} {max(-2, min(leaf, 3)) // 1}"
    return repr(leaf) if isinstance(leaf, str | bool | torch.dtype) else type(leaf).__name__


def _most_unlike_first(samples: list[Sample]) -> list[Sample]:
    ordered, seen = list[Sample](), set[str]()
    while any(each.traits - seen for each in samples):
        ranks = [(bool(ordered) or each.is_ordinary, len(each.traits - seen)) for each in samples]
        ordered.append(samples.pop(ranks.index(max(ranks))))
        seen |= ordered[-1].traits
    return [*ordered, *samples]


@cache
def _table(module: str, name: str) -> list[Any]:
    """On import, PyTorch's tests freeze `torch.backends`, and load a profile into Hypothesis."""
    hypothesis = sys.modules.pop("hypothesis", None)
    sys.modules["hypothesis"] = None  # type: ignore[assignment]
    try:
        with getattr(torch.backends, "__allow_nonbracketed_mutation")(), seeded(module):
            return list(getattr(import_module(f"torch.testing._internal.{module}"), name))
    finally:
        del sys.modules["hypothesis"]
        sys.modules.update({"hypothesis": hypothesis} if hypothesis else {})


def _of_an_operator(op: Any, given: Any) -> Sample:
    return Sample(op.op, (given.input, *given.args), dict(given.kwargs), op.inplace_variant)


def _operator(op: Any, dtype: torch.dtype) -> Subject:
    def valid() -> Iterator[Sample]:
        return map(partial(_of_an_operator, op), op.sample_inputs_func(op, "cpu", dtype, False))

    def invalid() -> Iterator[Sample]:
        return (_of_an_operator(op, each.sample_input) for each in op.error_inputs_func(op, "cpu"))

    name = re.sub(r"^(nn\.functional|torch\.ops\.aten)\.", "", op.aten_name)
    return Subject(operator_name(name.replace(".", "_")), valid, invalid)


@cache
def operators() -> list[Subject]:
    table = _table("common_methods_invocations", "op_db")
    dtypes = ([each for each in _DTYPES if each in op.supported_dtypes("cpu")] for op in table)
    return [_operator(op, found[0]) for op, found in zip(table, dtypes, strict=True) if found]


def _of_a_module(entry: Any) -> Iterator[Sample]:
    for trains in (False, True) if entry.train_and_eval_differ else (False,):
        for each in entry.module_inputs_func(entry, "cpu", torch.float32, False, trains):
            made, called = each.constructor_input, each.forward_input
            module = entry.module_cls(*made.args, **made.kwargs).train(trains)
            with torch.no_grad():
                module(*called.args, **called.kwargs)  # a lazy one makes its weights
            yield Sample(module, tuple(called.args), dict(called.kwargs))


@cache
def modules() -> list[Subject]:
    table = _table("common_modules", "module_db")
    return [Subject(each.name, partial(_of_a_module, each)) for each in table]


def settings_of(optimiser: Any) -> list[dict[str, Any]]:
    """The keyword arguments that it is tried with, in each of its implementations."""
    given = (each.kwargs for each in optimiser.optim_inputs_func(device="cpu"))
    plain = [each for each in given if not any(map(torch.is_tensor, pytree.tree_leaves(each)))]
    ways = [{}, *([{"foreach": True}] if "foreach" in optimiser.supported_impls else [])]
    return [each | way for way in ways for each in plain]


def _two_steps(kind: Any, weight: torch.Tensor, gradient: torch.Tensor, **settings: Any) -> Any:
    weight = weight.clone()
    optimiser = kind([weight], **settings)
    for factor in (1, -0.5):
        weight.grad = gradient * factor
        optimiser.step()
    return weight


def _of_an_optimiser(entry: Any) -> Iterator[Sample]:
    for settings in settings_of(entry):
        tensors = torch.randn(3, 5), torch.randn(3, 5)
        yield Sample(partial(_two_steps, entry.optim_cls), tensors, settings)


@cache
def optimisers() -> list[Subject]:
    table = _table("common_optimizers", "optim_db")
    return [Subject(e.name, partial(_of_an_optimiser, e), optimiser=e) for e in table]
