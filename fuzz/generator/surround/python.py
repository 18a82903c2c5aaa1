"""The features `python` and `control-flow`."""

from __future__ import annotations

from dataclasses import replace

from corpus.printer.blocks import FORMS
from corpus.program import PYTHON, Block, Program, edit, schema
from fuzz.generator.choices import require
from fuzz.generator.surround.stage import Stage

_MOST_CALLS, _MOST_DEEP = 4, 2


def add_python(it: Stage) -> None:
    for _ in range(it.choices.integer(1, 3)):
        if it.may(0.25):
            add_block(it, it.choices.pick(_kinds(it, "python")))
        else:
            it.snippet("graph_break" if it.may(0.15) else it.choices.pick(it.snippets_of("python")))


def add_control_flow(it: Stage) -> None:
    for _ in range(1 + it.may(0.3)):
        add_block(it, it.choices.pick(["cond", *_kinds(it, "control-flow")]))


def _kinds(it: Stage, feature: str) -> list[str]:
    forms = FORMS.items()
    return [k for k, f in forms if f.feature == feature and (it.program.trains or not f.trains)]


def add_block(it: Stage, kind: str) -> None:
    """Around some calls in a row: inside the blocks that they share, and outside their others."""
    program, floats = it.program, {ref.name for ref in it.tensors(floats=True) if ref.item is None}
    spans = [
        range(start, stop)
        for start in range(len(program.calls))
        for stop in range(start + 1, min(start + _MOST_CALLS, len(program.calls)) + 1)
    ]
    spans = [each for each in spans if _fits(program, each, kind, floats)]
    span = it.choices.pick(spans)
    depth, number = _depth(program, span), it.choices.below(6)
    number += 6 * len({block for call in program.calls for block in call.blocks})
    require(all(len(program.calls[at].blocks) < _MOST_DEEP for at in span))
    calls = tuple(
        replace(call, blocks=(*call.blocks[:depth], Block(kind, number), *call.blocks[depth:]))
        if at in span
        else call
        for at, call in enumerate(program.calls)
    )
    it.program = replace(program, calls=calls)


def _depth(program: Program, span: range) -> int:
    firsts = {program.calls[at].blocks[:1] for at in span}
    return len(firsts.pop()) if len(firsts) == 1 else 0


def _fits(program: Program, span: range, kind: str, floats: set[str]) -> bool:
    calls = program.calls
    inside, names = calls[span.start : span.stop], {calls[at].name for at in span}
    if not all(call.is_op for call in inside):
        return False
    neighbours = {c.blocks[:1] for c in (*calls[: span.start], *calls[span.stop :]) if c.blocks}
    if not _depth(program, span) and any(call.blocks[:1] in neighbours for call in inside):
        return False
    later = (*(ref for call in calls[span.stop :] for ref in call.refs()), *program.outputs)
    results = {ref.name for ref in later} & names
    if not FORMS[kind].function and kind != "checkpoint":
        return bool(results)
    # A body that PyTorch traces by itself may have no effect but its result.
    memory = edit.owners(program)
    written = {name for call in inside for ref in schema.written(call) for name in memory[ref.name]}
    is_pure = written <= names and all(call.namespace != PYTHON for call in inside)
    reads = {ref.name for call in inside for ref in call.refs()} - names
    return is_pure and len(results) == 1 and results <= floats and bool(reads & floats)
