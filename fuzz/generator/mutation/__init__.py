"""Makes a new program by changing one that was worth keeping."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import torch

from corpus.errors import InputError
from corpus.program import Program, edit
from fuzz.generator import grow
from fuzz.generator.choices import Choices, Reject, require
from fuzz.generator.mutation import arguments, graph, inputs, trees
from fuzz.generator.mutation.hints import ANY_OP, Hints
from fuzz.generator.mutation.workshop import Workshop
from fuzz.generator.settings import OPTIONAL_FEATURES, Settings
from fuzz.generator.surround import surround
from reducer.survey import survey

_EMPTY = Program((), (), ())
_TRIES = 12
_SMALL = 5  # ops. A larger match is mostly cut down before it is varied
_AGAIN = 0.25  # the odds of each further change
_HINTED = 15  # how much likelier a change is if the code speaks of what it changes
# Eager raises all of these on arguments that it dislikes.
_REFUSALS = (Reject, InputError, RuntimeError, LookupError, ValueError, TypeError, OverflowError)


def _wrap(shop: Workshop) -> Program:
    feature = shop.choices.pick([name for name in OPTIONAL_FEATURES if shop.allows(name)])
    require(not shop.program.acts)
    wrapped = surround(shop.program, shop.choices, {feature}, shop.plan.settings)
    require(wrapped is not shop.program)
    return wrapped


def _autocast(shop: Workshop) -> Program:
    require(shop.allows("autocast"))
    dtype = getattr(torch, shop.choices.pick(shop.plan.settings.autocast_dtypes))
    calls = tuple(replace(call, autocast=dtype) for call in shop.program.calls)
    return replace(shop.program, calls=calls)


# Each change; its weight to get past a condition, and to vary a match; the words that call for it.
_CHANGES: list[tuple[Callable[[Workshop], Program], int, int, str]] = [
    (graph.append, 3, 2, ANY_OP),
    (graph.second_reader, 1, 3, "users"),
    (graph.crop, 0, 1, ""),
    (graph.insert, 6, 1, ANY_OP),
    (graph.swap_op, 3, 1, ANY_OP),
    (graph.join, 1, 1, ANY_OP),
    (graph.redraw, 4, 6, "kwargs args"),
    (graph.remove, 2, 2, ""),
    (graph.share, 3, 3, "is users"),
    (graph.swap_operands, 1, 3, "args"),
    (graph.expose, 1, 3, "users output"),
    (graph.repeat, 1, 2, "users"),
    (graph.splice, 2, 0, ""),
    (arguments.change_argument, 8, 10, "args kwargs"),
    (arguments.copy_arguments, 1, 1, "args kwargs"),
    (arguments.write_in_place, 1, 1, "is_mutable mutation"),
    (inputs.change_dtype, 3, 7, "dtype is_floating_point"),
    (inputs.change_size, 4, 4, "shape size numel sizes"),
    (inputs.change_rank, 3, 4, "ndim dim len"),
    (inputs.change_layout, 1, 1, "stride is_contiguous channels_last"),
    (inputs.change_values, 1, 2, ""),
    (inputs.change_role, 1, 1, "get_attr placeholder"),
    (inputs.make_constant, 1, 1, "full constant"),
    (inputs.make_dynamic, 1, 1, "SymInt symbolic"),
    (_wrap, 1, 1, "requires_grad tangents backward"),
    (_autocast, 1, 0, "autocast"),
]


def mutate(
    parent: Program | None,
    choices: Choices,
    settings: Settings,
    hints: Hints,
    mate: Program | None = None,
) -> Program | None:
    """With no parent, a chain of the hinted ops. None if nothing came of it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(_TRIES):
            with suppress(*_REFUSALS):
                if settings.language == "onnx":
                    from fuzz.generator.mutation.onnx import mutated  # it needs an extra

                    return mutated(parent, choices, settings, hints)
                shop = Workshop(parent or _EMPTY, choices, grow.plan(settings), hints, mate)
                shop.program = _changed(shop) if parent else _chain(shop)
                while choices.chance(_AGAIN):
                    with suppress(*_REFUSALS):
                        shop.program = _changed(shop)
                return shop.program
    return None


def _changed(shop: Workshop) -> Program:
    said = {*shop.hints.pressing}
    weights = [
        varying if shop.hints.matched else seeking * _HINTED ** bool(said & {*words.split()})
        for _, seeking, varying, words in _CHANGES
    ]
    change = shop.choices.weighted(_CHANGES, weights)[0]
    if shop.hints.matched and len(shop.program.ops) > _SMALL and shop.choices.chance(0.7):
        change = graph.crop
    return _admitted(shop, edit.prune(shop.mended(edit.prune(change(shop)))), shop.program)


def _chain(shop: Workshop) -> Program:
    """A pass reads a chain from its end as often as from its start."""
    choices, named = shop.choices, shop.hints.chain
    if shop.hints.trees and choices.chance(0.7 if shop.hints.ops else 1):
        shop.program = trees.grown(shop, choices.pick(shop.hints.trees))
        return _admitted(shop, shop.program)
    ops = [shop.an_op() for _ in range(choices.integer(1, 3))]
    if named and choices.chance(0.7):
        first = choices.below(len(named)) * choices.chance(0.4)
        ops = list(named[first : first + choices.integer(1, 5)])[:: choices.pick((1, -1, -1))]
    grown, result = shop.added(ops[0], [], 0)
    shop.program = replace(grown, outputs=(result,))
    for op in ops[1:]:
        with suppress(Reject):
            shop.program = graph.append(shop, op)
    return _admitted(shop, shop.program)


def _admitted(shop: Workshop, program: Program, parent: Program = _EMPTY) -> Program:
    """Within the settings, or at least no further outside them than its parent."""
    settings, before = shop.plan.settings, survey(parent)
    require(program.outputs and program.arguments)
    require(0 < len(program.ops) <= max(settings.max_ops, len(parent.ops)))
    require({ref.name for ref in program.outputs} & {call.name for call in program.calls})
    after = survey(program)
    sizes = [
        max(
            (torch.Size(s).numel() for kind in each.tensors.values() for s in kind.shapes),
            default=0,
        )
        for each in (before, after)
    ]
    require(sizes[1] <= max(settings.max_elements, sizes[0]))
    for hazard in after.hazards - before.hazards:
        require(shop.allows(hazard) and not program.trains and shop.choices.chance(0.2))
    return program
