"""Passes over the statements of a Python program, and over where its values live."""

from __future__ import annotations

import ast
import builtins
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from corpus.errors import InvalidProgramError
from corpus.program import Program
from corpus.python.form import (
    IMPORTS,
    TENSOR,
    Form,
    assigns,
    binds,
    blocks,
    program_of,
    reads,
    renamed,
    statements,
    text_of,
)
from reducer.moves import Choices, Ladder, Move, Subsets


def edited(program: Program, edit: Callable[[Form, Any], object], what: Any) -> Program:
    edit(form := Form(text_of(program)), what)
    try:
        compile(text := form.text(), "", "exec", dont_inherit=True)
    except SyntaxError as error:  # as of a `match` with no case, or a `break` with no loop
        raise InvalidProgramError(str(error)) from None
    return program_of(text)


def keyed(nodes: Iterable[ast.AST]) -> dict[tuple[str, int], Any]:
    """By their text, which outlasts edits elsewhere."""
    times, found = Counter[str](), {}
    for node in nodes:
        times[text := ast.unparse(node).partition("\n")[0]] += 1
        found[text, times[text]] = node
    return found


def _own(form: Form) -> dict[tuple[str, int], Any]:
    every = statements(form.run.body)
    return keyed(s for s in every if s is not form.f and not _is_fixed(s))


def _is_fixed(node: ast.stmt) -> bool:
    is_declaration = isinstance(node, ast.Pass | ast.Global | ast.Nonlocal)
    is_tensor = isinstance(node, ast.Assign) and assigns(node) == {TENSOR}
    return is_declaration or is_tensor or ast.unparse(node) == "super().__init__()"


def _keep(form: Form, block: Sequence[ast.stmt], kept: Sequence[ast.stmt]) -> None:
    form.drop(lambda each: each in block and each not in kept and not _is_fixed(each))


def shorten(program: Program) -> Iterator[Move]:
    """What follows the fault plays no part."""
    form = Form(text_of(program))
    ends = [at + 1 for at, each in enumerate(form.caller) if "yield" in ast.unparse(each)]

    def caller(form: Form, rung: int) -> None:
        _keep(form, form.caller, form.caller[: ends[rung]])

    def body(form: Form, rung: int) -> None:
        del form.f.body[rung:]

    yield Ladder("caller", range(len(ends) - 1), partial(edited, program, caller), bold=True)
    yield Ladder("body", range(1, len(form.f.body)), partial(edited, program, body))


def slice_to_the_last(program: Program) -> Iterator[Move]:
    """Only what makes the last statement's variables, or else all that mentions them too."""

    def edit(form: Form, follows_changes: bool) -> None:
        block = [*form.setup, *form.f.body]
        kept = block[-1:]
        needed = reads(*kept) | assigns(*kept)
        for each in block[-2::-1]:
            if (assigns(each) | (reads(each) if follows_changes else set())) & needed - _COMMON:
                kept.append(each)
                needed |= reads(each)
        _keep(form, block, kept)

    yield Choices("slice", (False, True), partial(edited, program, edit))


_COMMON = {*IMPORTS, *dir(builtins)}


def drop_statements(program: Program) -> Iterator[Move]:
    def edit(form: Form, keys: Sequence[Any]) -> None:
        gone = list(map(_own(form).get, keys))
        form.drop(gone.__contains__)

    form = Form(text_of(program))
    own, build = _own(form), partial(edited, program, edit)
    tops = [*form.run.body, *form.f.body]
    for name, block in (("caller", form.caller), ("setup", form.setup), ("body", form.f.body)):
        yield Subsets(name, [key for key, each in own.items() if each in block], build)
    yield Subsets("inner", [key for key, each in own.items() if each not in tops], build)


def drop_sights(program: Program) -> Iterator[Move]:
    def edit(form: Form, names: Sequence[str]) -> None:
        for each in form.sights():
            each.elts = [e for e in each.elts if ast.unparse(e) not in names]

    names = [ast.unparse(e) for each in Form(text_of(program)).sights() for e in each.elts]
    yield Subsets("sights", list(dict.fromkeys(names)), partial(edited, program, edit))


def _bindings(targets: Iterable[Any], values: Iterable[Any]) -> list[ast.stmt]:
    pairs = zip(targets, values, strict=False)
    return [ast.parse(f"{ast.unparse(t)} = {ast.unparse(v)}").body[0] for t, v in pairs]


def _insides(node: Any) -> list[list[ast.stmt]]:
    """What may stand in the place of a compound statement."""
    if isinstance(node, ast.ClassDef):
        return []
    if isinstance(node, ast.FunctionDef):
        names, body = [*node.args.args, *node.args.kwonlyargs], node.body
        return [body] if not names else []
    found = list(blocks(node))
    if isinstance(node, ast.For):
        first = ast.parse(f"next(iter({ast.unparse(node.iter)}))")
        found.append([*_bindings([node.target], [first]), *node.body])
    if isinstance(node, ast.Match):
        bound = sorted(binds(*(each.pattern for each in node.cases)))
        found += [_bindings([ast.Name(each)], [node.subject]) for each in bound]
    if isinstance(node, ast.Try):
        found.append([*node.body, *node.orelse, *node.finalbody])
    return [[each for each in block if not hasattr(each, "names")] for block in found]


def unwrap(program: Program) -> Iterator[Move]:
    def edit(key: Any, form: Form, at: int) -> None:
        node = _own(form)[key]
        form.edit(lambda each: _insides(node)[at] if each is node else None)

    form = Form(text_of(program))
    for key, node in _own(form).items():
        yield Choices(key, range(len(_insides(node))), partial(edited, program, partial(edit, key)))
        if isinstance(node, ast.FunctionDef) and node in (*form.setup, *form.f.body):
            yield Choices((key, "call"), [key], partial(edited, program, _inline_call))


def _inline_call(form: Form, key: Any) -> None:
    """A function's body in the place of its first call."""
    function = _own(form)[key]

    def change(node: Any) -> list[ast.stmt] | None:
        call = getattr(node, "value", None)
        if not isinstance(call, ast.Call) or getattr(call.func, "id", "") != function.name:
            return [] if node is function else None
        spec = function.args
        given = [*call.args, *(k.value for k in call.keywords), *spec.defaults, *spec.kw_defaults]
        names = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
        body = [each for each in function.body if not hasattr(each, "names")]
        last = body.pop().value if body and isinstance(body[-1], ast.Return) else None
        result = _bindings(getattr(node, "targets", ()), filter(None, [last]))
        return [*_bindings(names[:1], filter(None, given)), *body, *result]

    form.edit(change)


def move_inside(program: Program) -> Iterator[Move]:
    """From a global to a captured variable, to an argument, to the function's own."""

    def edit(name: str, form: Form, place: str) -> None:
        form.globals = [each for each in form.globals if each != name]
        form.passed += [name] if place == "passed" and name not in form.passed else []
        if place == "inside":
            moved = [each for each in form.setup if name in assigns(each)]
            form.drop(moved.__contains__)
            form.f.body[:0] = moved
            form.passed = [each for each in form.passed if each != name]
            form.returned.append(name)

    for node in reversed(Form(text_of(program)).setup):
        for name in sorted(assigns(node) - {TENSOR}):
            is_value = name[0] == "v"
            places = ("inside", "passed", "captured") if is_value else ("captured",)
            yield Choices(name, places, partial(edited, program, partial(edit, name)))


def inline(program: Program) -> Iterator[Move]:
    """The value in the place of an attribute, an alias, or a variable that is read once."""

    def edit(form: Form, keys: Sequence[Any]) -> None:
        for node in list(map(_own(form).__getitem__, keys)):
            form.drop([node].__contains__)
            held = ast.unparse(node.targets[0])
            nodes = (n for each in (*form.setup, form.f) for n in ast.walk(each))
            loads = (n for n in nodes if type(getattr(n, "ctx", None)) is ast.Load)
            uses = (each for each in loads if ast.unparse(each) == held)
            form.put(dict.fromkeys(uses, node.value))

    form = Form(text_of(program))
    names = Counter(each.id for each in ast.walk(form.run) if type(each) is ast.Name)
    once = []
    for key, node in _own(form).items():
        scope = form.setup if node in form.setup else form.f.body
        if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
            is_cheap = names[name.id] == 2 or isinstance(node.value, ast.Name)
            once += [key] if is_cheap and name.id in reads(*scope) - {TENSOR} else []
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute):
            once += [key] if node in (*form.setup, *form.f.body) else []
    yield Subsets("once", once, partial(edited, program, edit))


def rename(program: Program) -> Iterator[Move]:
    yield Choices("names", [text_of(program)], lambda text: program_of(renamed(text)))
