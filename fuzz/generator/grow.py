"""Grows one program from a source of choices."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import torch

from corpus.errors import InputError
from corpus.program import Call, Program
from corpus.program.eager import Step, execute
from fuzz.generator import ops  # noqa: F401  (importing it fills the table)
from fuzz.generator.borrowed import borrowed
from fuzz.generator.builder import Builder, Full, Value
from fuzz.generator.choices import Choices, SeededChoices, require
from fuzz.generator.draw import Draw
from fuzz.generator.guide import Guide
from fuzz.generator.large import check_large, large_program
from fuzz.generator.settings import Settings, check_names
from fuzz.generator.style import Style, draw_style
from fuzz.generator.surround import surround
from fuzz.generator.table import RARE, TABLE, Entry, operator_name

_MAX_FAILURES = 40
_MAX_RESTARTS = 200
# A program that drew a feature should show it, however few entries need that feature.
_FEATURE_SHARE = {
    "templates": 0.3,
    "inplace": 0.2,
    "data-dependent": 0.2,
    "complex": 0.4,
    "float8": 0.3,
}
_GROUPS_UNDER_AUTOCAST = ("linear", "windows")
# Groups and ops. On a GPU, these are where blocks must work together, or types be spelled out.
_FOR_GPU, _GPU_FAVOUR = {"reductions", "indexing", "to"}, 3


@dataclass(frozen=True)
class Plan:
    """Settings, checked against the table of ops."""

    settings: Settings
    operators: frozenset[str]
    entries: tuple[Entry, ...]
    step: Step = execute  # runs each call


def operators() -> list[str]:
    """The name of every operator that has a declaration."""
    return sorted(name for name, entry in TABLE.items() if not entry.is_recipe)


@lru_cache(maxsize=32)
def plan(settings: Settings) -> Plan:
    wanted, excluded = (list(map(operator_name, n)) for n in (settings.ops, settings.exclude_ops))
    unknown = {*wanted, *excluded} - TABLE.keys()
    borrows = "samples" in settings.allowed_features
    table = dict(TABLE)
    if borrows or any(hasattr(torch.ops.aten, name) for name in unknown):
        table |= borrowed()
    known = sorted(name for name, entry in table.items() if not entry.is_recipe)
    check_names("op", wanted + excluded, known)
    allowed = frozenset(wanted or (known if borrows else operators())) - set(excluded)
    if not allowed:
        raise InputError("every op asked for is also excluded: drop one from the exclusions")
    features = (None, *settings.allowed_features)
    entries = tuple(
        entry
        for entry in table.values()
        if entry.feature in features and (entry.is_recipe or entry.name in allowed)
    )
    whole = Plan(settings, allowed, entries)
    if settings.large_bytes:
        check_large(settings, allowed)
        return whole
    for name in (name for name in wanted if name in allowed):
        if table[name].feature not in features:
            raise InputError(f"{name} needs the feature {table[name].feature}: allow it too")
        alone = Plan(replace(settings, min_ops=1), allowed, (table[name],))
        if _search(SeededChoices(name), alone, None) is None:
            raise InputError(
                f"no call of {name} fits these settings: allow more dtypes, ops or elements"
            )
    return whole


def generate(choices: Choices, plan: Plan, guide: Guide | None = None) -> Program:
    if plan.settings.large_bytes:
        return large_program(choices, plan.settings, plan.operators)
    program = _search(choices, plan, guide)
    if program is None and guide is not None:
        program = _search(choices, plan, None)  # the guide rules out all that was asked for
    if program is None:
        raise InputError(
            f"found no program of {plan.settings.min_ops} ops that fits these settings: allow "
            "more ops, dtypes, features or elements"
        )
    return program


def _search(choices: Choices, plan: Plan, guide: Guide | None) -> Program | None:
    settings = plan.settings

    def admits(call: Call, operands: Sequence[Value]) -> bool:
        allowed = operator_name(call.op) in plan.operators
        return allowed and (guide is None or choices.chance(guide.odds(call, operands)))

    usable = [each for each in plan.entries if not (guide and guide.forbids(each.name))]
    # A program of constants alone tests little, unless those are all that was asked for.
    constants_only = all(each.is_recipe or each.group == "factories" for each in usable)
    for _ in range(_MAX_RESTARTS):
        style = draw_style(choices, settings)
        g = Draw(choices, Builder(style, settings.max_ops, admits, plan.step))
        grow(g, draw_menu(choices, style, usable, bool(settings.ops)), settings.min_ops)
        program = g.builder.program()
        if len(program.ops) >= settings.min_ops and (program.arguments or constants_only):
            return surround(program, choices, style.features, settings)
    return None


def draw_menu(choices: Choices, style: Style, entries: Sequence[Entry], named: bool) -> list[Entry]:
    """The entries that one program draws from: some groups of ops, or just a handful of ops."""
    featured = [each for each in entries if each.feature in style.features]
    plain = [each for each in entries if each.feature is None]
    if not named and not choices.chance(0.4):
        plain = [each for each in plain if each.weight > RARE] or plain
    if style.for_gpu:
        plain += [each for each in plain if {each.group, each.name} & _FOR_GPU] * (_GPU_FAVOUR - 1)
    if len(plain) > 8 and choices.chance(0.2):
        weights = [each.weight for each in plain]
        return [choices.weighted(plain, weights) for _ in range(choices.integer(3, 6))] + featured
    groups = [
        group
        for group in dict.fromkeys(each.group for each in plain)
        if (style.autocast and group in _GROUPS_UNDER_AUTOCAST) or not choices.chance(0.4)
    ]
    return ([each for each in plain if each.group in groups] or plain) + featured


def grow(g: Draw, menu: Sequence[Entry], min_ops: int) -> None:
    """Add ops: at least `min_ops` if the menu allows, and on average a quarter of the rest."""
    builder = g.builder
    sections = {
        feature: entries
        for feature in (None, *_FEATURE_SHARE)
        if (entries := [each for each in menu if each.feature == feature])
    }
    going_on = 1 - 1 / (1 + (builder.max_ops - min_ops) / 4)
    failures = 0
    builder.autocast = None if g.style.autocast and g.chance(0.3) else g.style.autocast
    with warnings.catch_warnings(), suppress(Full):
        warnings.simplefilter("ignore")
        while sections and failures < _MAX_FAILURES and builder.state.ops < builder.max_ops:
            before = builder.state.ops
            g.choices.together(partial(_step, g, sections))
            if builder.state.ops == before:
                failures += 1
                continue
            failures = 0
            if builder.state.ops >= min_ops and not g.chance(going_on):
                break
            if g.style.autocast and g.chance(0.15 if builder.autocast else 0.4):
                builder.autocast = None if builder.autocast else g.style.autocast


def _step(g: Draw, sections: dict[str | None, list[Entry]]) -> None:
    entries = next(iter(sections.values()))
    for feature, share in _FEATURE_SHARE.items():
        if feature in sections and g.chance(share):
            entries = sections[feature]
    entry = g.choices.weighted(entries, [each.weight for each in entries])
    with g.builder.attempt():
        before = g.builder.state.ops
        result = entry.draw(g)
        require(g.builder.state.ops > before)
        if isinstance(result, list):
            g.keep(result)
