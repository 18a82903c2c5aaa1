"""Grows a program in the shape of a pattern that a compiler looks for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from corpus.errors import InvalidProgramError
from corpus.program import Program, Ref, edit, schema
from fuzz.generator.choices import Reject
from fuzz.generator.mutation.graph import with_call
from fuzz.generator.mutation.hints import Tree
from fuzz.generator.mutation.workshop import Workshop

_FAITHFUL = 0.9  # the odds for each literal; a near miss finds a pass that matches too much


def grown(shop: Workshop, tree: Tree) -> Program:
    result = _added(shop, tree, {})
    return edit.prune(replace(shop.program, outputs=(result,)))


def _added(shop: Workshop, tree: Tree, made: dict[int, Ref]) -> Ref:
    """A pattern that is read twice is one value."""
    if id(tree) in made:
        return made[id(tree)]
    operands = [_added(shop, each, made) for each in tree.operands]
    op = shop.choices.pick(tree.ops)
    shop.program, result = shop.added(op, operands, len(shop.program.calls))
    for at, value in tree.literals:
        with suppress(InvalidProgramError, LookupError, Reject):
            call = shop.program.calls[-1]
            name = at if isinstance(at, str) else schema.parameters(call.op)[at].name
            if shop.choices.chance(_FAITHFUL):
                edit.observe(
                    changed := with_call(shop.program, schema.with_args(call, {name: value}))
                )
                shop.program = changed
    return made.setdefault(id(tree), result)
