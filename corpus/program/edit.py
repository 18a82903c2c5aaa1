"""Edits that keep a program well formed: pruning, substituting, cutting and merging."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import torch

from corpus.errors import InvalidProgramError
from corpus.program import GRADIENT, Arg, Call, CallerStep, Input, Program, Ref, schema
from corpus.program.eager import Step, Trace, evaluate, execute
from corpus.tensors import copy_tensor

# From this many elements, it pays to find out whether an input needs copying.
_LARGE = 1 << 18


def fresh_names(program: Program, stem: str) -> Iterator[str]:
    taken = {each.name for each in program.inputs} | {call.name for call in program.calls}
    return (name for number in count() if (name := f"{stem}{number}") not in taken)


def owners(program: Program) -> dict[str, frozenset[str]]:
    """For each value, the inputs and calls whose memory it may be, itself included."""
    found = {each.name: frozenset([each.name]) for each in program.inputs}
    for call in program.calls:
        found[call.name] = frozenset([call.name]).union(
            *(found[ref.name] for ref in schema.aliased(call))
        )
    return found


def written_inputs(program: Program) -> set[str]:
    """The names of the inputs that the program may write to."""
    memory = owners(program)
    hit = {name for c in program.calls for ref in schema.written(c) for name in memory[ref.name]}
    return hit & {each.name for each in program.inputs}


def observe(program: Program, binding: int = 0, step: Step = execute) -> Trace:
    """Run a program to look at its values. Large inputs are not copied unless it writes to any."""

    def prepare(tensor: torch.Tensor) -> torch.Tensor:
        is_safe = tensor.numel() >= _LARGE and not written_inputs(program)
        return tensor if is_safe else copy_tensor(tensor)

    return evaluate(program, binding, step, prepare)


def prune(program: Program) -> Program:
    """Drop what no output needs. A write stays if it lands in an input or is read later."""
    memory = owners(program)
    needed = {ref.name for ref in program.outputs}
    watched = {each.name for each in program.inputs}.union(*(memory[name] for name in needed))
    kept = []
    for call in reversed(program.calls):
        if call.name in needed or any(memory[ref.name] & watched for ref in schema.written(call)):
            kept.append(call)
            for ref in call.refs():
                needed.add(ref.name)
                watched |= memory[ref.name]
    inputs = tuple(each for each in program.inputs if each.name in needed)
    left = {"", *needed, *(call.name for call in kept)}
    acts = tuple(act for act in program.acts if {act.on, act.other} <= left)
    return Program(inputs, tuple(reversed(kept)), program.outputs, acts)


def substitute(program: Program, changes: Mapping[Ref, Arg]) -> Program:
    """Use other values or literals in place of some values. An output can only be a value."""
    calls = tuple(call.map_refs(lambda ref: changes.get(ref, ref)) for call in program.calls)
    outputs = (changes.get(ref, ref) for ref in program.outputs)
    return replace(
        program, calls=calls, outputs=_distinct(o for o in outputs if isinstance(o, Ref))
    )


def _distinct(refs: Iterable[Ref]) -> tuple[Ref, ...]:
    return tuple(dict.fromkeys(refs))


def anonymous(program: Program) -> Program:
    """Without the names of the user's layers and weights, for what may be filed."""
    inputs = tuple(replace(each, origin="") for each in program.inputs)
    return replace(
        program, inputs=inputs, calls=tuple(replace(c, origin="") for c in program.calls)
    )


def input_from(name: str, values: Sequence[torch.Tensor]) -> Input:
    """An input with one value for each binding, dynamic wherever their sizes differ."""
    if len({(value.dim(), value.dtype) for value in values}) > 1:
        raise InvalidProgramError("a value's rank or dtype differs between bindings")
    sizes = zip(*(value.shape for value in values), strict=True)
    dynamic = tuple(dim for dim, seen in enumerate(sizes) if len(set(seen)) > 1)
    return Input(name, tuple(values), dynamic)


def cut(program: Program, names: Collection[str], *, keep_operands: bool = False) -> Program:
    """Remove calls. Whoever used their results gets new inputs that hold the real data.

    With `keep_operands`, the tensors that those calls read become outputs, so that the code
    before the cut stays alive.
    """
    rest = [call for call in program.calls if call.name not in names]
    runs = [_first_reads(program, binding, names) for binding in range(program.bindings)]
    fresh, inputs = fresh_names(program, "cut"), list(program.inputs)
    changes: dict[Ref, Arg] = {}
    for ref, first in runs[0][0].items():
        if isinstance(first, torch.Tensor):
            inputs.append(input_from(next(fresh), [reads[ref] for reads, _ in runs]))
            changes[ref] = Ref(inputs[-1].name)
        elif program.is_onnx:
            raise InvalidProgramError("a value that is no tensor cannot become an input")
        else:
            changes[ref] = first
    outputs = [ref for ref in program.outputs if ref.name not in names]
    if keep_operands:
        computed = {call.name for call in rest}
        outputs += [ref for ref in runs[0][1] if ref.name in computed]
    new = [each for each in inputs[len(program.inputs) :] if program.trains and can_train(each)]
    acts = (*program.acts, *(CallerStep(GRADIENT, each.name) for each in new))
    return prune(substitute(Program(tuple(inputs), tuple(rest), _distinct(outputs), acts), changes))


def can_train(each: Input) -> bool:
    return each.role != "buffer" and (each.value().is_floating_point() or each.value().is_complex())


def without(program: Program, names: Collection[str]) -> Program | None:
    """The rest of a program once these calls are cut out, if any op is left."""
    if program.dialect.without:
        return program.dialect.without(program, names)
    try:
        rest = cut(program, names, keep_operands=True)
    except InvalidProgramError:
        return None
    return rest if rest.ops and rest.outputs else None


def ending_with(program: Program, names: Collection[str]) -> Program | None:
    """The part of a program that leads to these calls, if they give tensors."""
    values, outputs = observe(program).values, list[Ref]()
    for name in (call.name for call in program.calls if call.name in names):
        items = values[name] if isinstance(values[name], tuple | list) else ()
        outputs += [Ref(name)] if torch.is_tensor(values[name]) else []
        outputs += [Ref(name, at) for at, each in enumerate(items) if torch.is_tensor(each)]
    return prune(replace(program, outputs=tuple(outputs))) if outputs else None


def alone(program: Program, name: str) -> Program | None:
    """One call, on inputs that hold its real operands."""
    head = ending_with(program, {name})
    try:
        return head and cut(head, {call.name for call in head.ops} - {name})
    except InvalidProgramError:
        return None


def _first_reads(
    program: Program, binding: int, names: Collection[str]
) -> tuple[dict[Ref, Any], list[Ref]]:
    """What the remaining calls first read from the named ones, and the tensors that those read."""
    reads: dict[Ref, Any] = {}
    operands: list[Ref] = []

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for ref, value in operand_values(call, args, kwargs):
            is_tensor = isinstance(value, torch.Tensor)
            if call.name in names:
                operands.extend([ref] if is_tensor else [])
            elif ref.name in names and ref not in reads:
                reads[ref] = copy_tensor(value) if is_tensor else value
        return execute(call, args, kwargs)

    observe(program, binding, step)
    return reads, operands


def operand_values(
    call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[tuple[Ref, Any]]:
    """Each value that the call refers to, with what it holds in these arguments."""
    return _pairs((call.args, tuple(call.kwargs.values())), (args, kwargs.values()))


def _pairs(arg: Arg, value: Any) -> Iterator[tuple[Ref, Any]]:
    if isinstance(arg, Ref):
        yield arg, value
    elif isinstance(arg, tuple):
        for pair in zip(arg, value, strict=True):
            yield from _pairs(*pair)


def merge(programs: Sequence[Program]) -> Program:
    """Independent programs side by side in one, with their outputs in order, and their acts."""
    acts: list[CallerStep] = []
    inputs: list[Input] = []
    calls: list[Call] = []
    outputs: list[Ref] = []
    for number, program in enumerate(programs):

        def rename(ref: Ref, prefix: str = f"p{number}_") -> Ref:
            return Ref(prefix + ref.name, ref.item)

        inputs += [replace(each, name=rename(Ref(each.name)).name) for each in program.inputs]
        calls += [replace(c.map_refs(rename), name=rename(Ref(c.name)).name) for c in program.calls]
        outputs += map(rename, program.outputs)
        acts += [replace(a, on=a.on and rename(Ref(a.on)).name) for a in program.acts]
    return Program(tuple(inputs), tuple(calls), tuple(outputs), tuple(dict.fromkeys(acts)))
