"""Grows one model from a source of choices."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from onnx import helper

from corpus.errors import InputError, InvalidProgramError
from corpus.onnx import nodes
from corpus.onnx.arrays import CODES
from corpus.onnx.load import check
from corpus.onnx.write import to_model, value_names
from corpus.program import Program
from corpus.program.edit import prune
from fuzz.generator.choices import Choices, SeededChoices, require
from fuzz.generator.guide import Guide
from fuzz.generator.onnx import FEATURES, is_onnx_name, ops  # noqa: F401  (it fills the table)
from fuzz.generator.onnx.draw import Draw
from fuzz.generator.onnx.graph import Graph
from fuzz.generator.onnx.schemas import signature
from fuzz.generator.onnx.style import Style, allowed_features, draw_style, opsets
from fuzz.generator.onnx.table import TABLE, Entry
from fuzz.generator.settings import Settings, check_names

_MAX_FAILURES, _MAX_RESTARTS = 40, 200
# A model that drew a feature should show it, however few entries need that feature.
_FEATURE_SHARE = {"templates": 0.45, "control-flow": 0.3, "data-dependent": 0.15}
_USUAL_STEPS = 4  # a longer model is more often refused, and is dearer to judge when it fails


@dataclass(frozen=True)
class Plan:
    """Settings, checked against the table of ops."""

    settings: Settings
    operators: frozenset[str]
    entries: tuple[Entry, ...]
    opsets: tuple[int, ...]


def operators() -> list[str]:
    """The name of every operator that can be drawn with the installed onnx."""
    return sorted(name for name in TABLE if any(signature(name, each) for each in opsets()))


@lru_cache(maxsize=32)
def plan(settings: Settings) -> Plan:
    if settings.large_bytes:
        raise InputError("--large only makes PyTorch programs. Leave out --language onnx")
    for name in (*settings.features, *settings.with_features):
        if name not in FEATURES:
            raise InputError(f"ONNX models have no feature {name}. They have {', '.join(FEATURES)}")
    for name in (name for name in settings.ops if not is_onnx_name(name)):
        raise InputError(f"{name!r} is no operator of ONNX: use its names, such as Add or Conv")
    check_names("op", filter(is_onnx_name, settings.ops + settings.exclude_ops), operators())
    allowed = frozenset(settings.ops or operators()) - set(settings.exclude_ops)
    if not allowed:
        raise InputError("every op asked for is also excluded: drop one from the exclusions")
    features = (None, *allowed_features(settings))
    entries = tuple(
        entry
        for entry in TABLE.values()
        if entry.feature in features and (entry.is_recipe or entry.name in allowed)
    )
    for name in (name for name in settings.ops if name in allowed):
        if (feature := TABLE[name].feature) not in features:
            raise InputError(f"{name} needs the feature {feature}: allow it too")
        alone = _plan(replace(settings, min_ops=1), allowed, (TABLE[name],))
        if _search(SeededChoices(name), alone, None) is None:
            raise InputError(
                f"no node of {name} fits these settings: allow more dtypes, ops or elements"
            )
    return _plan(settings, allowed, entries)


def _plan(settings: Settings, allowed: frozenset[str], entries: tuple[Entry, ...]) -> Plan:
    having = [n for n in opsets() if any(signature(each.name, n) for each in entries)]
    return Plan(settings, allowed, entries, tuple(having))


def generate(choices: Choices, plan: Plan, guide: Guide | None = None) -> Program:
    program = _search(choices, plan, guide)
    if program is None and guide is not None:
        program = _search(choices, plan, None)  # the guide rules out all that was asked for
    if program is None:
        raise InputError(
            f"found no model of {plan.settings.min_ops} nodes that fits these settings: allow "
            "more ops, dtypes, features or elements"
        )
    return program


def _search(choices: Choices, plan: Plan, guide: Guide | None) -> Program | None:
    settings = plan.settings
    odds: Callable[[str], float] = guide.odds_of if guide else lambda name: 1

    def admits(operator: str) -> bool:
        return operator in plan.operators and choices.chance(odds(operator))

    for restart in range(_MAX_RESTARTS if plan.opsets else 0):
        style = draw_style(choices, settings, plan.opsets, odds)
        g = Draw(choices, Graph(style, settings.max_ops, admits))
        _grow(g, _draw_menu(choices, style, plan), settings.min_ops)
        program = _finished(g)
        # A model of constants alone tests little, unless no other is to be had.
        is_fed = program.arguments or restart > _MAX_RESTARTS // 10
        if len(program.calls) >= settings.min_ops and is_fed and passes_checker(program, g.graph):
            return program
    return None


def _draw_menu(choices: Choices, style: Style, plan: Plan) -> list[Entry]:
    """The entries that one model draws from: some groups of ops, or just a handful of ops."""
    entries = [e for e in plan.entries if e.is_recipe or signature(e.name, style.opset)]
    plain = [each for each in entries if each.feature is None]
    featured = [each for each in entries if each.feature in style.features]
    if len(plain) > 8 and choices.chance(0.25):
        return choices.sample(plain, choices.integer(3, 8)) + featured
    groups = [name for name in dict.fromkeys(e.group for e in plain) if not choices.chance(0.4)]
    return ([each for each in plain if each.group in groups] or plain) + featured


def _grow(g: Draw, menu: Sequence[Entry], min_ops: int) -> None:
    calls, room = g.graph.calls, g.graph.room
    sections = {
        feature: entries
        for feature in (None, *_FEATURE_SHARE)
        if (entries := [each for each in menu if each.feature == feature])
    }
    going_on = 1 - 1 / (1 + min((room - min_ops) / 4, max(_USUAL_STEPS, room / 8)))
    failures = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while sections and failures < _MAX_FAILURES and len(calls) < room:
            before = len(calls)
            g.choices.together(partial(_step, g, sections))
            failures = failures + 1 if len(calls) == before else 0
            if not failures and len(calls) >= min_ops and not g.chance(going_on):
                break


def _step(g: Draw, sections: dict[str | None, list[Entry]]) -> None:
    entries = next(iter(sections.values()))
    for feature, share in _FEATURE_SHARE.items():
        if feature in sections and g.chance(share):
            entries = sections[feature]
    entry = g.choices.weighted(entries, [each.weight for each in entries])
    g.in_pattern, before = entry.is_recipe, len(g.graph.calls)
    # An entry that is hard to fit would otherwise be much rarer than its weight says.
    for _ in range(3):
        with g.graph.attempt():
            entry.draw(g)
            require(len(g.graph.calls) > before)
            return


def _finished(g: Draw) -> Program:
    """What no node reads is an output. So is, in some models, what a fusion would swallow."""
    calls, values = g.graph.calls, g.graph.values
    read = {ref for call in calls for ref in call.refs()}
    odds = 0.3 if g.chance(0.3) else 0
    outputs = tuple(
        ref
        for call in calls
        for ref in nodes.results(call)
        if ref and values[ref].is_tensor and (ref not in read or g.chance(odds))
    )
    return prune(Program(tuple(g.graph.inputs), tuple(calls), outputs))


def passes_checker(program: Program, graph: Graph) -> bool:
    """With each value's type as the evaluator gave it, so the two must agree on all of them."""
    outputs = [graph.values[ref].held[0] for ref in program.outputs]
    model = to_model(program, [(each.dtype, each.shape) for each in outputs])
    declared = {each.name for each in (*model.graph.input, *model.graph.output)}
    for ref, name in value_names(program).items():
        if (value := graph.values[ref]).is_tensor and name not in declared:
            shape = [size if isinstance(size, int) else None for size in value.shape]
            info = helper.make_tensor_value_info(name, CODES[value.dtype], shape)
            model.graph.value_info.append(info)
    try:
        check(model)
    except InvalidProgramError:
        return False
    return True
