"""Which of two ATen programs is smaller, and when two are the same."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import torch

from corpus.printer.changes import SAME_CALL
from corpus.program import Arg, Call, Program, Ref, schema
from reducer.contents import digest, number_cost, plainness
from reducer.moves import Language
from reducer.survey import survey

# Plainest first. Any other dtype comes after these.
DTYPES = (
    *(torch.float32, torch.int64, torch.float64, torch.int32, torch.float16, torch.bfloat16),
    *(torch.int8, torch.uint8, torch.int16, torch.bool),
)

_SIZES: WeakKeyDictionary[Program, tuple[float, ...]] = WeakKeyDictionary()


def size(program: Program) -> tuple[float, ...]:
    """What makes a program harder to read, worst first. Every accepted edit lowers this."""
    if program not in _SIZES:
        _SIZES[program] = _measure(program)
    return _SIZES[program]


def _measure(program: Program) -> tuple[float, ...]:
    ops, inputs = program.ops, program.inputs
    tensors = [value for each in inputs for value in each.values]
    literals = [
        leaf for call in program.calls for leaf in leaves(call) if not isinstance(leaf, Ref)
    ]
    dtypes = [each.value().dtype for each in inputs]
    dtypes += [leaf for leaf in literals if isinstance(leaf, torch.dtype)]
    writes = {call.name for call in ops if schema.written(call)}
    contents = [plainness(value) for value in tensors]
    return (
        len(ops),
        len(program.acts) + sum(len(call.blocks) for call in ops),
        sum(act.kind != SAME_CALL for act in program.acts),
        len(writes),
        sum(not is_core(call) for call in ops),
        len(program.outputs),
        sum(1 for call in program.calls for _ in call.refs()),
        len(inputs),
        sum(len(each.dynamic) for each in inputs),
        program.bindings,
        sum(dtype_cost(call.autocast) for call in ops if call.autocast is not None),
        sum(len(optional_args(call)) for call in ops),
        sum(each.role != "input" for each in inputs),
        sum(ref.name in writes for ref in program.outputs),
        sum(map(dtype_cost, dtypes)),
        sum(value.numel() == 0 for value in tensors),
        sum(value.numel() for value in tensors),
        program.elements,
        # One dim is plainer than none: scalars have promotion rules, and bugs, of their own.
        sum(each.value().dim() or 1.5 for each in inputs),
        sum(sum(value.shape) for value in tensors),
        sum(not value.is_contiguous() for value in tensors),
        len(literals),
        sum(literal_cost(leaf) for leaf in literals if isinstance(leaf, int | float)),
        sum(not each.finite for each in contents),
        sum(each.level for each in contents),
        sum(each.cost for each in contents),
    )


def dtype_cost(dtype: torch.dtype) -> int:
    return DTYPES.index(dtype) if dtype in DTYPES else len(DTYPES)


def literal_cost(number: float) -> float:
    return number_cost(number) + (1.5 if isinstance(number, float) else 0)


def is_core(call: Call) -> bool:
    """Whether the op is one of those that PyTorch decomposes all others into."""
    return torch.Tag.core in getattr(schema.function(call.op), "tags", ())


def optional_args(call: Call) -> dict[str, Arg]:
    """The arguments that the call could leave out but does not, with what they would be then."""
    named = schema.named_args(call)
    return {
        each.name: each.default
        for each in schema.parameters(call.op)
        if not schema.is_default(each, named[each.name])
        and (
            not each.required or (each.type == "Optional[Tensor]" and named[each.name] is not None)
        )
    }


def leaves(call: Call) -> Iterator[Any]:
    """The call's arguments, with lists opened."""
    for arg in (*call.args, *call.kwargs.values()):
        yield from arg if isinstance(arg, tuple) else (arg,)


def fingerprint(program: Program) -> bytes:
    """Equal for programs that differ only in their names and in the order of their inputs."""
    inputs = {each.name: each for each in program.inputs}
    numbers: dict[str, str] = {}

    def rename(ref: Ref) -> Ref:
        return Ref(numbers.setdefault(ref.name, str(len(numbers))), ref.item)

    parts: list[Any] = []
    for call in program.calls:
        renamed = call.map_refs(rename)
        parts.append((call.op, renamed.args, renamed.kwargs, call.autocast, rename(Ref(call.name))))
    parts.append([rename(ref) for ref in program.outputs])
    parts.append([call.blocks for call in program.calls])
    parts += [(a.kind, numbers.get(a.on), numbers.get(a.other), a.number) for a in program.acts]
    for name in dict.fromkeys([*numbers, *inputs]):
        if each := inputs.get(name):
            values = [(v.dtype, v.shape, v.stride(), digest(v)) for v in each.values]
            parts.append((numbers.get(name), each.role, each.dynamic, values))
    return hashlib.sha1(repr(parts).encode(), usedforsecurity=False).digest()


def sort_inputs(program: Program) -> Program:
    """The inputs in the order in which they are first read."""
    reads = dict.fromkeys(ref.name for call in program.calls for ref in call.refs())
    places = {name: at for at, name in enumerate(reads)}
    inputs = tuple(sorted(program.inputs, key=lambda each: places.get(each.name, len(places))))
    return program if inputs == program.inputs else replace(program, inputs=inputs)


ATEN = Language(size, fingerprint, lambda program: survey(program).hazards, sort_inputs)
