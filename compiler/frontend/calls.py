"""Finds the rule for an ATen operator, and puts a call's arguments in the rule's order."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

import compiler.lowering  # noqa: F401
from compiler.errors import UnsupportedError
from compiler.frontend.torch_internals import Operator, Schema, schema_of
from compiler.ir.dtypes import DType
from compiler.lowering import autocast
from compiler.lowering.refusals import refuse_as_eager
from compiler.lowering.registry import RULES, TRAINING_RULES, Rule
from compiler.runtime.tensors import own_dtype

# These say where and how a result is stored, which does not change its elements.
_PLACEMENT = frozenset(
    ["layout", "device", "pin_memory", "non_blocking", "memory_format", "copy", "generator"]
)


@dataclass(frozen=True)
class Lowering:
    name: str  # That of the plain twin, for an in-place operator.
    rule: Rule
    schema: Schema
    in_place: bool
    is_pointwise: bool
    positional: tuple[str, ...]
    keywords: tuple[str, ...]

    def run(self, arguments: Mapping[str, Any], autocast_to: DType | None) -> Any:
        if autocast_to is None:
            refuse_as_eager(self.name, arguments)
        args = [arguments[name] for name in self.positional]
        kwargs = {name: arguments[name] for name in self.keywords}
        if autocast_to is None or self.in_place:
            return self.rule(*args, **kwargs)
        with autocast.applied(self.name, args, autocast_to) as cast:
            return self.rule(*cast, **kwargs)


@cache
def lowering_of(op: Operator, training: bool = False) -> Lowering | None:
    schema = schema_of(op)
    name, written = schema.name, [p.is_written for p in schema.parameters]
    in_place = bool(written) and written[0]
    if in_place:
        name = f"__{name[3:]}" if name.startswith("__i") else name.removesuffix("_")
    tables = (TRAINING_RULES, RULES) if training else (RULES,)
    keys = f"{name}.{schema.overload}", name
    rule = next((table[key] for table in tables for key in keys if key in table), None)
    if rule is None or schema.namespace != "aten" or any(written[1:]):
        return None
    used = [p for p in schema.parameters if p.name not in _PLACEMENT]
    positional = tuple(p.name for p in used if not p.keyword_only)
    if in_place and (twin := getattr(getattr(torch.ops.aten, name, None), "default", None)):
        order = [p.name for p in schema_of(twin).parameters]  # `polygamma` has its tensor last
        positional = tuple(order) if sorted(order) == sorted(positional) else positional
    keywords = tuple(p.name for p in used if p.keyword_only)
    try:
        # An overload with arguments that the rule does not take is one that it does not know.
        inspect.signature(rule, follow_wrapped=False).bind(*positional, **dict.fromkeys(keywords))
    except TypeError:
        return None
    is_pointwise = torch.Tag.pointwise in op.tags
    return Lowering(name, rule, schema, in_place, is_pointwise, positional, keywords)


def bind_arguments(
    schema: Schema, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    arguments = {}
    for position, parameter in enumerate(schema.parameters):
        name = parameter.name
        value = args[position] if position < len(args) else kwargs.get(name, parameter.default)
        if isinstance(value, torch.dtype):
            value = own_dtype(value)
        elif isinstance(value, complex):
            raise UnsupportedError("a complex number")
        elif name == "dtype" and isinstance(value, int):
            value = None  # A schema's own default, which the rule knows too.
        elif name == "device" and value is not None and torch.device(value).type != "cpu":
            raise UnsupportedError(f"the device {value}")
        elif name == "layout" and value not in (None, torch.strided):
            raise UnsupportedError(f"the layout {value}")
        elif name == "generator" and value is not None:
            raise UnsupportedError("a generator other than the default one")
        arguments[name] = value
    return arguments
