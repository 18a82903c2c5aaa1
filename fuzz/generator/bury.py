"""Hides a program among random ops, to measure how well a reducer digs it out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from corpus.errors import InputError
from corpus.program import Program, Ref
from corpus.program.eager import evaluate
from corpus.program.edit import merge, substitute, written_inputs
from fuzz.generator.builder import Builder, Full, Value
from fuzz.generator.choices import SeededChoices, require
from fuzz.generator.draw import Draw
from fuzz.generator.grow import grow, plan
from fuzz.generator.settings import Settings
from fuzz.generator.sizes import Dynamic
from fuzz.generator.style import Style
from fuzz.generator.table import CORE

_JOIN_OPS = 3
_MAX_TRIES = 50


def bury(
    program: Program,
    count: int,
    seed: int,
    settings: Settings | None = None,
    *,
    keep_outputs: bool = True,
) -> Program:
    """The program with `count` more ops, whose own calls still see the same values and strides.

    About half of the new ops come first, and reach an input through a `where` that always picks
    that input. The rest read the program's outputs. Without `keep_outputs`, an output that they
    read is no longer returned, which may hide a wrong value in it.
    """
    inner = merge([program])  # gives its names a prefix that the builder never uses
    for attempt in range(_MAX_TRIES):
        buried = _bury(inner, count, SeededChoices("bury", seed, attempt), settings, keep_outputs)
        if len(buried.ops) == len(program.ops) + count:
            return buried
    raise InputError(f"found no {count} ops that fit around this program: allow more ops or dtypes")


def _bury(
    inner: Program,
    count: int,
    choices: SeededChoices,
    settings: Settings | None,
    keep_outputs: bool,
) -> Program:
    allowed = plan(settings or Settings())
    menu = [e for e in allowed.entries if e.feature is None and (settings or e.weight >= CORE)]
    traces = [evaluate(inner, binding) for binding in range(inner.bindings)]
    style = Style(
        features=frozenset(["options"]),
        dtypes=tuple(getattr(torch, name) for name in allowed.settings.allowed_dtypes),
        # A size that no tensor has is never drawn as an argument. This one counts the bindings.
        symbols=(Dynamic(tuple(range(3, 3 + inner.bindings))),) if inner.bindings > 1 else (),
        autocast=None,
        input_elements=256,
        max_elements=max(allowed.settings.max_elements, inner.elements),
    )
    builder = Builder(style, max(count // 2 - _JOIN_OPS, 0), lambda *_: True)
    g = Draw(choices, builder)
    builder.state.inputs += inner.inputs
    written = written_inputs(inner)
    readable = [
        builder.register(Ref(each.name), [each.value(at) for at in range(inner.bindings)])
        for each in inner.arguments
        if each.name not in written
    ]
    grow(g, menu, builder.max_ops)
    builder.max_ops = count
    changes = {}
    if builder.state.unread and readable:
        with builder.attempt(), builder.lenient(), suppress(Full):
            changes[readable[0].ref] = _pass_through(g, readable[0]).ref

    state = builder.state
    inner = substitute(inner, changes)
    state.calls += inner.calls
    state.pool = []
    for at, ref in enumerate(inner.outputs):
        results = [trace.outputs[at] for trace in traces]
        if isinstance(results[0], torch.Tensor):
            state.unread.append(builder.register(ref, results))
    grow(g, menu, count)
    state = builder.state
    outputs = [*(inner.outputs if keep_outputs else ()), *(each.ref for each in state.unread)]
    used = {ref.name for call in state.calls for ref in call.refs()} | {o.name for o in outputs}
    inputs = tuple(each for each in state.inputs if each.name in used)
    return replace(
        inner, inputs=inputs, calls=tuple(state.calls), outputs=tuple(dict.fromkeys(outputs))
    )


def _pass_through(g: Draw, x: Value) -> Value:
    """A copy of `x` that depends on the ops so far."""
    noise = g.call("to.dtype", g.call("sum", g.builder.state.unread[-1]), x.dtype)
    always = g.filled((), torch.bool, lambda _, count: np.ones(count))
    copy = g.call("where.self", always, x, noise)
    require(all(a.stride() == b.stride() for a, b in zip(x.tensors, copy.tensors, strict=True)))
    g.builder.forget(copy)
    return copy
