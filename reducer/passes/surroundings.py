"""Passes that drop what lies around the ops: the caller's acts, and blocks of Python."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from corpus.printer.changes import CHANGES, SAME_CALL
from corpus.program import PYTHON, Block, CallerStep, Program, Ref, edit
from reducer.moves import Choices, Move, Subsets

Part = CallerStep | Block | str  # the last is the name of a call that stands for Python


def parts(program: Program) -> list[Part]:
    blocks = (block for call in program.calls for block in call.blocks)
    python = (call.name for call in program.calls if call.namespace == PYTHON)
    found: list[Part] = [*program.acts[::-1], *blocks, *python]
    return list(dict.fromkeys(found))


def without(program: Program, gone: Collection[Part]) -> Program:
    for name in (call.name for call in program.calls if call.name in gone):
        operand = next(call.args[0] for call in program.calls if call.name == name)
        program = edit.substitute(program, {Ref(name): operand})
    calls = tuple(
        replace(call, blocks=tuple(each for each in call.blocks if each not in gone))
        for call in program.calls
    )
    acts = tuple(act for act in program.acts if act not in gone)
    return edit.prune(replace(program, calls=calls, acts=acts))


def drop_surroundings(program: Program) -> Iterator[Move]:
    """All of them first: a fault of one forward call is then found as that, and as nothing else."""
    if program.is_flat:
        return
    yield Subsets("around", parts(program), partial(without, program), settled=True)
    for at, act in enumerate(program.acts):
        if program.acts.index(act) < at:
            rest = program.acts[:at] + program.acts[at + 1 :]
            yield Choices((act, at), [rest], lambda acts: replace(program, acts=acts), settled=True)


def repeat_calls(program: Program) -> Iterator[Move]:
    """Make a later call like the first. A fault that counts calls needs no change between them."""

    def build(places: Collection[int]) -> Program:
        acts = (
            CallerStep(SAME_CALL, number=at) if at in places else act
            for at, act in enumerate(program.acts)
        )
        return replace(program, acts=tuple(acts))

    changes = [
        at for at, act in enumerate(program.acts) if act.kind in CHANGES.keys() - {SAME_CALL}
    ]
    if changes:
        yield Subsets(program.acts, changes, build, settled=True)


def narrow_blocks(program: Program) -> Iterator[Move]:
    """Take the first or the last call out of a block."""
    for block in dict.fromkeys(block for call in program.calls for block in call.blocks):
        inside = [call.name for call in program.calls if block in call.blocks]

        def build(name: str, block: Block = block) -> Program:
            calls = tuple(
                replace(c, blocks=c.blocks[: c.blocks.index(block)]) if c.name == name else c
                for c in program.calls
            )
            return replace(program, calls=calls)

        if len(inside) > 1:
            yield Choices((block, len(inside)), [inside[0], inside[-1]], build, settled=True)
