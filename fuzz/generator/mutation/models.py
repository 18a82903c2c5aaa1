"""An ONNX model's neighbours: new models from its operators and the hinted ones."""

from __future__ import annotations

from dataclasses import replace

from corpus.errors import InputError
from corpus.program import Program
from fuzz.generator.choices import Choices, Reject
from fuzz.generator.mutation.hints import Hints
from fuzz.generator.onnx import grow
from fuzz.generator.settings import Settings

_MORE_NODES = 3


def regrown(parent: Program | None, choices: Choices, settings: Settings, hints: Hints) -> Program:
    plan = grow.plan(settings)
    own = [call.operator for call in parent.calls] if parent else []
    hinted = [choices.pick(hints.ops) for _ in range(_MORE_NODES if hints.ops else 0)]
    wanted = {*own, *hinted, choices.pick(sorted(plan.operators))}
    entries = tuple(each for each in plan.entries if each.is_recipe or each.name in wanted)
    most = max(settings.min_ops, min(settings.max_ops, len(own) + _MORE_NODES))
    narrowed = replace(
        plan,
        settings=replace(settings, min_ops=max(settings.min_ops, most // 2), max_ops=most),
        operators=plan.operators & {*wanted, *hints.ops},
        entries=entries,
    )
    try:
        return grow.generate(choices, narrowed)
    except InputError:  # these operators do not go together
        raise Reject from None
