"""Passes that drop what a plain program does without: dynamism, autocast, weights, writes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import torch

from corpus.errors import InputError
from corpus.program import Call, Program, Ref, edit, schema
from reducer.dims import Dim, dims, groups, keep_bindings, with_sizes
from reducer.moves import Choices, Move, Subsets
from reducer.order import optional_args
from reducer.survey import survey

_SIZE = "aten.sym_size.int"


def fix_bindings(program: Program) -> Iterator[Move]:
    """Keep one binding with its sizes fixed, or else two."""
    bindings = range(program.bindings)
    if program.is_dynamic or len(bindings) > 1 or len(program.ops) < len(program.calls):
        yield Choices("static", bindings, partial(make_static, program), settled=True)
    if len(bindings) > 2:
        pairs = list(combinations(bindings, 2))
        yield Choices("two", pairs, partial(keep_bindings, program), settled=True)


def make_static(program: Program, binding: int = 0) -> Program:
    single = keep_bindings(program, (binding,))
    inputs = tuple(replace(each, dynamic=()) for each in single.inputs)
    return _fold_sizes(
        replace(single, inputs=inputs), {c.name for c in program.calls if not c.is_op}
    )


def _fold_sizes(program: Program, names: Collection[str]) -> Program:
    numbers = survey(program).numbers
    literals = {ref: values[0] for ref, values in numbers.items() if ref.name in names}
    return edit.prune(edit.substitute(program, literals))


def fix_dynamic_dims(program: Program) -> Iterator[Move]:
    """Fix some of the dynamic dims, and read those that stay from as few inputs as possible."""
    if not program.is_dynamic:
        return
    sizes = dims(program)

    def fix(group: tuple[Dim, ...]) -> Program:
        fixed = with_sizes(program, {dim: sizes[dim][:1] * program.bindings for dim in group})
        gone = {(dim.owner, dim.axis) for dim in group}
        inputs = []
        for each in fixed.inputs:
            dynamic = tuple(axis for axis in each.dynamic if (each.name, axis) not in gone)
            inputs.append(
                replace(each, dynamic=dynamic, values=each.values[: None if dynamic else 1])
            )
        reads = [call for call in fixed.calls if call.op == _SIZE]
        folded = {call.name for call in reads if (call.args[0].name, call.args[1]) in gone}
        return _fold_sizes(replace(fixed, inputs=tuple(inputs)), folded)

    symbols = [group for group in groups(program) if group[0].dynamic]
    for group in symbols if len(symbols) > 1 else []:
        yield Choices(group, [group], fix, settled=True)
    reads = [call.name for call in program.calls if call.op == _SIZE]
    yield Subsets("reroute", reads, partial(_reroute_sizes, program), settled=True)
    numbers = [call.name for call in program.calls if not call.is_op]
    yield Subsets("fold", numbers, partial(_fold_sizes, program), settled=True)


def _reroute_sizes(program: Program, names: Collection[str]) -> Program:
    """Read each size from the first input that has it and that some op reads anyway."""
    read = {ref.name for call in program.ops for ref in call.refs()}
    sources: dict[tuple[int, ...], tuple[Ref, int]] = {}
    for dim, sizes in sorted(dims(program).items(), key=lambda pair: pair[0].owner not in read):
        if dim.dynamic:
            sources.setdefault(sizes, (Ref(dim.owner), dim.axis))
    numbers = survey(program).numbers
    calls = tuple(
        replace(call, args=sources.get(numbers[Ref(call.name)], call.args))
        if call.name in names
        else call
        for call in program.calls
    )
    return edit.prune(replace(program, calls=calls))


def drop_features(program: Program) -> Iterator[Move]:
    """Drop autocast, weights, odd strides, writes in place and optional arguments, all at once."""
    edits: dict[tuple[str, ...], Callable[[Program], Program]] = {}
    if any(each.role != "input" for each in program.inputs):
        edits["weights",] = weights_to_inputs
    if has_odd_strides(program):
        edits["strides",] = make_contiguous
    if any(call.autocast for call in program.calls):
        edits["autocast",] = drop_autocast
    for call in program.ops:
        for name in optional_args(call):
            edits["default", call.name, name] = partial(_reset_arg, call.name, name)
        if _out_of_place(call):
            edits["write", call.name] = partial(_stop_writing, call.name)

    def apply(chosen: Sequence[tuple[str, ...]]) -> Program:
        result = program
        for each in chosen:
            result = edits[each](result)
        return edit.prune(result)

    yield Subsets("features", tuple(edits), apply, settled=True)
    if any(call.autocast == torch.bfloat16 for call in program.calls):
        yield Choices("float16", [torch.float16], partial(drop_autocast, program), settled=True)
    yield Choices("return the base", [program], _return_bases, settled=True)


def weights_to_inputs(program: Program) -> Program:
    return replace(program, inputs=tuple(replace(each, role="input") for each in program.inputs))


def has_odd_strides(program: Program) -> bool:
    return any(not value.is_contiguous() for each in program.inputs for value in each.values)


def make_contiguous(program: Program) -> Program:
    inputs = tuple(
        replace(each, values=tuple(value.contiguous() for value in each.values))
        for each in program.inputs
    )
    return replace(program, inputs=inputs)


def drop_autocast(program: Program, instead: torch.dtype | None = None) -> Program:
    calls = tuple(replace(c, autocast=instead) if c.autocast else c for c in program.calls)
    return replace(program, calls=calls)


def _reset_arg(name: str, parameter: str, program: Program) -> Program:
    calls = tuple(
        schema.with_args(call, {parameter: optional_args(call)[parameter]})
        if call.name == name and parameter in optional_args(call)
        else call
        for call in program.calls
    )
    return replace(program, calls=calls)


def _out_of_place(call: Call) -> Call | None:
    # Nobody writes the functional `copy`, so it would not make a repro plainer.
    if not schema.written(call) or not call.operator.endswith("_") or call.operator == "copy_":
        return None
    name = call.operator.replace("__i", "__") if "__" in call.operator else call.operator[:-1]
    for overload in (call.op.rpartition(".")[2], "Tensor", "Tensor_Scalar", "Tensor_Tensor"):
        try:
            declared = schema.parameters(op := f"{call.namespace}.{name}.{overload}")
        except InputError:
            continue
        if [each.type for each in declared] == [each.type for each in schema.parameters(call.op)]:
            return replace(call, op=op)
    return None


def _stop_writing(name: str, program: Program) -> Program:
    """Make one call return a new tensor, which later readers of its operand get."""
    at, call = next((at, call) for at, call in enumerate(program.calls) if call.name == name)
    rest = replace(program, calls=program.calls[at + 1 :])
    rest = edit.substitute(rest, {schema.written(call)[0]: Ref(name)})
    return replace(rest, calls=(*program.calls[:at], _out_of_place(call) or call, *rest.calls))


def _return_bases(program: Program) -> Program:
    """Return the tensor that was written to, as people do, and not the result of the write."""
    calls = {call.name: call for call in program.calls}

    def base(ref: Ref) -> Ref:
        while ref.name in calls and (sources := schema.aliased(calls[ref.name])):
            ref = sources[0]
        return ref

    writes = {call.name for call in program.calls if schema.written(call)}
    outputs = (base(ref) if ref.name in writes else ref for ref in program.outputs)
    return replace(program, outputs=tuple(dict.fromkeys(outputs)))
