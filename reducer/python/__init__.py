"""Python programs, reduced on their trees."""

from __future__ import annotations

import ast
from functools import lru_cache

from corpus.program import Program
from corpus.python.form import Form, assigns, renamed, statements, text_of
from corpus.python.watch import watched
from reducer.moves import Language
from reducer.python import blocks, expressions

_WORK = (ast.Call, ast.BinOp, ast.Subscript, ast.Compare, ast.Lambda, ast.comprehension)


@lru_cache(maxsize=8)
def _size(text: str) -> tuple[float, ...]:
    form = Form(text)
    nodes, outside = list(ast.walk(form.run)), assigns(*form.setup)
    # A value is simplest where it is made inside, and then where it is passed in.
    far = len(outside) + len(outside - {*form.passed}) + len(form.globals)
    work = sum(isinstance(each, _WORK) for each in nodes)
    seen = len(form.returned) + sum(len(each.elts) for each in form.sights())
    odd = sum(isinstance(n, ast.Constant) and (type(n.value), n.value) != (int, 1) for n in nodes)
    is_named = text == renamed(text)
    return len(list(statements(form.run.body))), work, far, len(nodes) + seen, odd, not is_named


@lru_cache(maxsize=8)
def _hazards(text: str) -> frozenset[str]:
    """An edit that makes a line raise another error would lead to another bug."""
    return frozenset(watched(text)[1].caught)


def _is_whole(program: Program) -> bool:
    return (
        "yield" in (text := text_of(program))
        and "    x = " in text
        and " f(x" in text.partition("def f(")[2]
    )


PYTHON = Language(
    size=lambda program: _size(text_of(program)),
    fingerprint=lambda program: renamed(text_of(program)),
    hazards=lambda program: _hazards(text_of(program)),
    parts=lambda program: (),
    whole=_is_whole,
)
PASSES = (
    blocks.shorten,
    blocks.slice_to_the_last,
    blocks.drop_statements,
    blocks.drop_sights,
    blocks.unwrap,
    expressions.fold,
    expressions.hoist,
    blocks.move_inside,
    expressions.drop_elements,
    expressions.plain_values,
    blocks.inline,
    blocks.rename,
)
