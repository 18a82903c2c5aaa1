"""What PyTorch declares about an op: its function, its parameters, what it writes and aliases.

This is the one place that reads `OpOverload._schema`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import torch

from corpus.errors import InputError
from corpus.program import PYTHON, QUANTISED, QUANTISED_MODULE, Arg, Call, Ref, dialect, refs_in
from corpus.program.facts import Rounding, facts, plain_name

_OPERATORS = "add sub mul floordiv truediv mod pow neg pos eq ne lt le gt ge and_ or_ not_"

# Arithmetic on sizes. A stored program names its functions, so only listed ones may be called.
SIZE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"operator.{name}": getattr(operator, name) for name in _OPERATORS.split()},
    "sym.max": torch.sym_max,
    "sym.min": torch.sym_min,
    "sym.float": torch.sym_float,
    "sym.int": torch.sym_int,
    "sym.not": torch.sym_not,
    "sym.ite": torch.sym_ite,
    "sym.sqrt": torch.sym_sqrt,
    "sym.floor": math.floor,
    "sym.ceil": math.ceil,
    "sym.trunc": math.trunc,
}

_DTYPE_CODES = {4: torch.int64}
_FORMAT_CODES = {0: torch.contiguous_format}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # as the schema spells it: "Tensor", "Optional[int]", "List[int]", "number"
    required: bool
    default: Arg
    keyword_only: bool
    written: bool
    aliased: bool


@cache
def function(op: str) -> Callable[..., Any]:
    """The callable that runs `op` in eager."""
    if (namespace := op.partition(".")[0]) == PYTHON:
        return lambda value, *_: value.clone()  # its lines keep the shape and the dtype
    return SIZE_FUNCTIONS.get(op) or dialect(namespace).function(op)


def registered(op: str) -> Callable[..., Any]:
    try:
        namespace, name, overload = op.split(".")
        if namespace == QUANTISED:
            import_module(QUANTISED_MODULE)
        return getattr(getattr(getattr(torch.ops, namespace), name), overload)
    except (AttributeError, ValueError):
        raise InputError(f"torch {torch.__version__} has no op {op}") from None


@cache
def parameters(op: str) -> tuple[Parameter, ...]:
    """The op's parameters in order. Size arithmetic declares none."""
    schema = getattr(function(op), "_schema", None)
    return tuple(_parameter(each) for each in schema.arguments) if schema else ()


def _parameter(declared: Any) -> Parameter:
    kind, default = str(declared.real_type), declared.default_value
    if isinstance(default, list):
        default = tuple(default)
    elif "ScalarType" in kind:
        default = _DTYPE_CODES.get(default, default)
    elif "MemoryFormat" in kind:
        default = _FORMAT_CODES.get(default, default)
    alias = declared.alias_info
    return Parameter(
        name=declared.name,
        type=kind,
        required=not declared.has_default_value(),
        default=default,
        keyword_only=declared.kwarg_only,
        written=alias is not None and alias.is_write,
        aliased=alias is not None,
    )


def named_args(call: Call) -> dict[str, Arg]:
    """Every argument of an ATen call by its parameter's name, with defaults filled in."""
    return {
        each.name: call.args[at]
        if at < len(call.args)
        else call.kwargs.get(each.name, each.default)
        for at, each in enumerate(parameters(call.op))
    }


def is_default(parameter: Parameter, arg: Arg) -> bool:
    # The types must agree too: `alpha=1.0` is not `alpha=1` on an integer tensor.
    return (
        not parameter.required and type(arg) is type(parameter.default) and arg == parameter.default
    )


def with_args(call: Call, changes: Mapping[str, Arg]) -> Call:
    """The call with some arguments changed by name, and trailing defaults left out."""
    named = {**named_args(call), **changes}
    declared = parameters(call.op)
    positional = [each for each in declared if not each.keyword_only]
    while positional and is_default(positional[-1], named[positional[-1].name]):
        positional.pop()
    kwargs = {
        each.name: named[each.name]
        for each in declared
        if each.keyword_only and not is_default(each, named[each.name])
    }
    return replace(call, args=tuple(named[each.name] for each in positional), kwargs=kwargs)


@cache
def _marked(op: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the parameters that the op writes, and of those that its result may alias."""
    declared = parameters(op)
    everything = facts(op).may_view
    return (
        tuple(each.name for each in declared if each.written),
        tuple(each.name for each in declared if each.aliased or everything),
    )


def _refs_of(call: Call, names: tuple[str, ...]) -> tuple[Ref, ...]:
    if not names:
        return ()
    named = named_args(call)
    return tuple(ref for name in names for ref in refs_in(named[name]))


def written(call: Call) -> tuple[Ref, ...]:
    """The values that the call writes in place."""
    return _refs_of(call, _marked(call.op)[0])


def aliased(call: Call) -> tuple[Ref, ...]:
    """The values whose memory the call's result may share."""
    return _refs_of(call, _marked(call.op)[1])


def rounding_of(call: Call) -> Rounding:
    """The op's own kind, unless an argument makes another op of it."""
    name, kind = plain_name(call.operator), facts(call.op).rounding
    if name in ("ScatterND", "ScatterElements"):
        picks = call.kwargs.get("reduction", "none") in ("none", "max", "min")
        return Rounding.MOVES if picks else Rounding.COMPOSITE
    if name in ("scatter_reduce", "index_reduce") and named_args(call)["reduce"][0] == "a":
        return Rounding.EXACT  # amax and amin
    if facts(call.op).undefined == "repeated writes":
        named = named_args(call)
        return Rounding.SUMS if named.get("accumulate") or named.get("reduce") else Rounding.MOVES
    if kind is Rounding.BASIC and named_args(call).get("alpha", 1) != 1:
        return Rounding.COMPOSITE  # a product and a sum, fused or not
    if call.kwargs.get("decimals"):
        return Rounding.COMPOSITE
    if mode := call.kwargs.get("rounding_mode"):
        # Floor division is defined exactly; `trunc` is applied to the rounded quotient.
        return Rounding.EXACT if mode == "floor" else Rounding.COMPOSITE
    is_view = kind is Rounding.COMPOSITE and aliased(call) and not written(call)
    return Rounding.MOVES if is_view else kind
