"""Passes that remove ops and outputs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from corpus.errors import InvalidProgramError
from corpus.program import Program, Ref, edit
from reducer.dims import keep_bindings, with_witness
from reducer.moves import Choices, Ladder, Move, Subsets
from reducer.survey import Kind, survey

# Up to this many ops, each is also tried against each of its operands.
_MOST_SWEPT = 24


def cut_tail(program: Program) -> Iterator[Move]:
    """End the program early, returning what the rest would have read. The last op then matters."""
    ends = [at + 1 for at, call in enumerate(program.calls) if call.is_op]

    def prefix(count: int) -> Program:
        calls, rest = program.calls[: ends[count - 1]], program.calls[ends[count - 1] :]
        later = {*program.outputs, *(ref for call in rest for ref in call.refs())}
        used = {ref.name for call in calls for ref in call.refs()} | {ref.name for ref in later}
        names = {call.name for call in calls}
        outputs = tuple(
            ref
            for ref in survey(program).tensors
            if ref.name in names and (ref in later or ref.name not in used)
        )
        return edit.prune(replace(program, calls=calls, outputs=outputs))

    yield Ladder("tail", range(1, len(ends)), prefix)


def isolate_last_op(program: Program) -> Iterator[Move]:
    """Keep the last op alone, which is all that most failures need, or else with what feeds it."""
    if len(program.ops) < 2:
        return
    *others, last = (call.name for call in program.ops)
    results = [ref for ref in survey(program).tensors if ref.name == last]
    outputs = tuple(ref for ref in results if ref in program.outputs) or tuple(results)
    ending = replace(program, outputs=outputs)
    yield Choices("last", (tuple(others), ()), lambda names: _cut(ending, names), settled=True)


def drop_outputs(program: Program) -> Iterator[Move]:
    """Drop outputs, with the code and the inputs that only they needed."""

    def without(dropped: Collection[Ref]) -> Program:
        outputs = tuple(ref for ref in dict.fromkeys(program.outputs) if ref not in dropped)
        return edit.prune(replace(program, outputs=outputs))

    yield Choices("dead code", [()], without, settled=True)
    yield Subsets("outputs", tuple(dict.fromkeys(program.outputs)), without, settled=True)


def cut_head(program: Program) -> Iterator[Move]:
    """Start the program late, from inputs that hold the real data. The first op then matters."""
    names = [call.name for call in program.ops]
    yield Ladder("head", range(1, len(names)), lambda kept: _cut(program, names[:-kept]), bold=True)


def splice_ops(program: Program) -> Iterator[Move]:
    """Remove middle ops. Their readers get an earlier value of the same shape and dtype."""
    names = [call.name for call in program.ops]
    yield Subsets("middle", names[1:-1], lambda chunk: _splice(program, set(chunk)))


def cut_ops(program: Program) -> Iterator[Move]:
    """Turn the results of ops into inputs that hold the real data."""
    names = [call.name for call in program.ops]
    yield Subsets("cut", names[:-1], lambda chunk: _cut(program, set(chunk)))


def sweep_ops(program: Program) -> Iterator[Move]:
    """Delete one op: pass on one of its operands instead, or return them and read a new input."""
    if len(program.ops) > _MOST_SWEPT:
        return
    tensors = survey(program).tensors
    for call in reversed(program.ops):

        def delete(operand: Ref | None, name: str = call.name) -> Program:
            if operand is None:
                return _cut(program, {name}, keep_operands=True)
            results = [ref for ref in tensors if ref.name == name]
            return _cut(edit.substitute(program, dict.fromkeys(results, operand)), {name})

        operands = [ref for ref in dict.fromkeys(call.refs()) if ref in tensors]
        # An operand of another type is a long shot, so only the first is worth a check.
        result = tensors.get(Ref(call.name))
        likely = [ref for at, ref in enumerate(operands) if at == 0 or tensors[ref] == result]
        yield Choices(call.name, [*likely[:2], None], delete, settled=len(program.ops) == 1)


def _cut(program: Program, names: Collection[str], keep_operands: bool = False) -> Program:
    """`edit.cut`, whose new inputs are dynamic also where the bindings do not show it."""
    if (witness := with_witness(program)) is not program:
        try:
            result = edit.cut(witness, set(names), keep_operands=keep_operands)
            return keep_bindings(result, tuple(range(program.bindings)))
        except InvalidProgramError:
            pass  # the program does not run at the made-up sizes
    return edit.cut(program, set(names), keep_operands=keep_operands)


def _splice(program: Program, names: Collection[str]) -> Program:
    tensors = survey(program).tensors
    sources: dict[str, dict[Kind, Ref]] = {}  # for each removed op, its nearest ancestors that stay
    for call in program.calls:
        if call.name in names:
            nearest: dict[Kind, Ref] = {}
            for ref in _computed_last(program, [r for r in call.refs() if r in tensors]):
                nearest |= sources[ref.name] if ref.name in names else {tensors[ref]: ref}
            sources[call.name] = nearest
    changes = {
        ref: sources[ref.name][kind]
        for ref, kind in tensors.items()
        if kind in sources.get(ref.name, ())
    }
    spliced = edit.substitute(program, changes)
    rest = tuple(call for call in spliced.calls if call.name not in names)
    if not any(ref.name in names for call in rest for ref in call.refs()):
        outputs = tuple(ref for ref in spliced.outputs if ref.name not in names)
        return edit.prune(replace(spliced, calls=rest, outputs=outputs))
    return _cut(edit.prune(spliced), names, keep_operands=True)


def _computed_last(program: Program, refs: Sequence[Ref]) -> list[Ref]:
    """Operands from least to most wanted: dataflow runs through results, and through the first."""
    if len(refs) < 2:
        return list(refs)
    inputs = {each.name for each in program.inputs}
    return sorted(refs, key=lambda ref: ref.name in inputs)[::-1]


PASSES = (cut_tail, isolate_last_op, drop_outputs, cut_head, splice_ops, cut_ops, sweep_ops)
