"""The one shape that a Python program has, and what keeps that shape whole after an edit.

    def run(compile):
        global g
        g, a, x = ...        # the set-up, which makes all state anew for each run

        @compile
        def f(x, a):
            b = ...          # the body
            return x + 1, b

        y, b = f(x, a)       # the caller: calls, changes between them, and what it then sees
        yield y, b, a, g

A name means one variable throughout. `x + 1` gives Dynamo a graph, without which it skips a frame.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from corpus.program import SOURCE, Call, Program, Ref

FUNCTION, TENSOR, RESULT = "f", "x", "y"
GRAPH = "graph"  # how the name of a function starts that holds a tensor program
IMPORTS = {
    **{
        name: f"import {name}"
        for name in (
            *("collections", "contextlib", "copy", "dataclasses", "enum", "functools"),
            *("itertools", "math", "operator", "types", "typing", "torch"),
        )
    },
    "parametrize": "from torch.nn.utils import parametrize",
    "F": "import torch.nn.functional as F",
}
_GIVEN = {*vars(builtins), *IMPORTS}
_BLOCKS = ("body", "orelse", "finalbody")
_SCOPES = (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
_STEM = re.compile(rf"(v|C|fn|{GRAPH})\d+")


def program_of(text: str) -> Program:
    return Program((), (Call("run", SOURCE, (text,)),), (Ref("run"),))


def text_of(program: Program) -> str:
    return str(program.calls[0].args[0])


def reads(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if type(each) is ast.Name)
    return {each.id for each in names if type(each.ctx) is not ast.Store}


def binds(*nodes: ast.AST) -> set[str]:
    return {name for node in nodes for each in ast.walk(node) if (name := _bound_by(each))}


def assigns(*nodes: ast.AST) -> set[str]:
    """What they bind or delete in their own scope."""
    found, left = set(), list(nodes)
    for node in left:
        is_deleted = type(getattr(node, "ctx", None)) is ast.Del
        found.add(getattr(node, "id", None) if is_deleted else _bound_by(node))
        if not isinstance(node, _SCOPES):
            left += ast.iter_child_nodes(node)
    return {name for name in found if name}


def _bound_by(node: Any) -> str | None:
    if type(node) is ast.Name:
        return node.id if type(node.ctx) is ast.Store else None
    if type(node) is ast.arg:
        return node.arg
    return getattr(node, "name", None) or getattr(node, "rest", None)


def blocks(node: Any) -> Iterator[list[ast.stmt]]:
    """The lists of statements that a statement holds itself."""
    for owner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield from (block for name in _BLOCKS if (block := getattr(owner, name, None)))


def statements(block: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """In the order of the text, each before those that it holds."""
    for each in block:
        yield each
        for inner in blocks(each):
            yield from statements(inner)


def header(node: ast.AST) -> Iterator[ast.AST]:
    """What a statement holds apart from other statements."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from header(child)
        elif not isinstance(child, ast.stmt):
            yield child


def is_call(node: Any) -> bool:
    """Whether this is a call of the compiled function."""
    return type(node) is ast.Call and getattr(node.func, "id", "") == FUNCTION


def _names(names: Iterable[str]) -> list[ast.expr]:
    return [ast.Name(each, ast.Load()) for each in names]


class Form:
    """A program's tree, which may be edited in place."""

    def __init__(self, text: str) -> None:
        tree: Any = ast.parse(text)
        self.run = tree.body[-1]
        self.f = next(each for each in self.run.body if getattr(each, "name", "") == FUNCTION)
        self.passed = [each.arg for each in self.f.args.args]
        self.globals = list(getattr(self.run.body[0], "names", ()))
        del self.run.body[: bool(self.globals)]
        self.returned = [each.id for each in getattr(self.f.body[-1].value, "elts", ())[1:]]
        self.f.body = [each for each in self.f.body[:-1] if not hasattr(each, "names")]
        self.f.args.args = []
        for each in statements(self.caller):
            if is_call(call := getattr(each, "value", None)):
                call.args = []  # type: ignore[union-attr]
                if isinstance(each, ast.Assign):
                    each.targets = [ast.Name(RESULT, ast.Store())]

    @property
    def setup(self) -> list[ast.stmt]:
        return list(self.run.body[: self.run.body.index(self.f)])

    @property
    def caller(self) -> list[ast.stmt]:
        return list(self.run.body[self.run.body.index(self.f) + 1 :])

    def edit(self, change: Callable[[Any], list[ast.stmt] | None]) -> None:
        """Put in the place of each statement what `change` gives for it, unless that is None."""

        def visit(node: Any) -> None:
            for block in list(blocks(node)):
                changed = [(each, None if each is self.f else change(each)) for each in block]
                block[:] = [s for each, new in changed for s in ([each] if new is None else new)]
                for each in (each for each, new in changed if new is None):
                    visit(each)

        visit(self.run)

    def drop(self, is_gone: Callable[[Any], object]) -> None:
        self.edit(lambda each: [] if is_gone(each) else None)

    def put(self, new: Mapping[Any, ast.AST]) -> None:
        """Each node in the place of its key."""

        class Put(ast.NodeTransformer):
            def visit(self, node: ast.AST) -> Any:
                return new.get(node) or self.generic_visit(node)

        Put().visit(self.run)

    def sights(self) -> list[Any]:
        """The tuples that the caller yields."""
        values = (getattr(each, "value", None) for each in statements(self.caller))
        return [v.value for v in values if type(v) is ast.Yield and type(v.value) is ast.Tuple]

    def text(self) -> str:
        """Without what has lost a variable that it needs. The tree is then spent."""
        self._drop_the_stranded()
        inside, outside = reads(self.f), assigns(*self.setup)
        written = outside & assigns(*self.f.body)
        passed = [TENSOR, *(each for each in self.passed if each in (inside | written) - {TENSOR})]
        self.globals = [each for each in self.globals if each in outside]
        used = reads(*self.caller) & assigns(*self.f.body)
        self._link(passed, [each for each in self.returned if each in used])
        self.f.body.insert(0, ast.Global(sorted(written - {*passed})))
        for each in list(statements([self.run])):
            self._mend(each)
        self.run.body[:0] = [ast.Global(self.globals)] if self.globals else []
        code = ast.unparse(ast.fix_missing_locations(self.run))
        needed = reads(self.run)
        imports = [line for name, line in IMPORTS.items() if name in needed]
        return "\n".join(imports) + f"\n\n\n{code}\n"

    def _drop_the_stranded(self) -> None:
        while missing := reads(self.run) - binds(self.run) - _GIVEN:
            for each in self.sights():
                each.elts = [e for e in each.elts if not reads(e) & missing]
            self.drop(lambda each: reads(*header(each)) & missing)

    def _link(self, passed: list[str], returned: list[str]) -> None:
        self.f.args.args = [ast.arg(each) for each in passed]
        result = ", ".join([f"{TENSOR} + 1", *returned])
        self.f.body.append(ast.Return(ast.parse(result, mode="eval").body))
        for each in statements(self.caller):
            if is_call(call := getattr(each, "value", None)):
                call.args = _names(passed)  # type: ignore[union-attr]
                if isinstance(each, ast.Assign) and returned:
                    each.targets = [ast.Tuple(_names([RESULT, *returned]), ast.Store())]

    def _mend(self, node: Any) -> None:
        """No block is empty, and a function declares the outer variables that it assigns to."""
        if isinstance(node, ast.FunctionDef) and node is not self.run:
            declared = {name for each in node.body for name in getattr(each, "names", ())}
            node.body = [each for each in node.body if not hasattr(each, "names")]
            declared &= assigns(*node.body)
            for kind, names in (
                (ast.Nonlocal, declared - {*self.globals}),
                (ast.Global, declared & {*self.globals}),
            ):
                node.body[:0] = [kind(sorted(names))] if names else []
        for owner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            if hasattr(owner, "body"):
                owner.body = [e for e in owner.body if type(e) is not ast.Pass] or [ast.Pass()]
            if isinstance(owner, ast.ExceptHandler) and owner.name not in reads(owner):
                owner.name = None
        for name in _BLOCKS[1:]:
            if all(type(each) is ast.Pass for each in getattr(node, name, [None])):
                setattr(node, name, [])
        if isinstance(node, ast.Try) and not (node.handlers or node.finalbody):
            node.finalbody = [ast.Pass()]


def renamed(text: str) -> str:
    """The generator's names, counted from 1 in the order of the text."""
    new: dict[str, str] = {}

    def name(found: re.Match[str]) -> str:
        count = sum(each.rstrip("0123456789") == found[1] for each in new)
        return new.setdefault(found[0], f"{found[1]}{count + 1}")

    return re.sub(rf"\b{_STEM.pattern}\b", name, text)
