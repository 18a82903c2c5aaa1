"""Puts a probe before each statement and each operand of `and` and `or` in a file's functions.

Python 3.11 can only trace every call of a process. Probes cost nothing outside their file, and
they tell apart the conditions of one line.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

HIT, LOOP = "__opsift_hit__", "__opsift_loop__"
MOST_TURNS = 6  # of a loop, that count as reaching something new
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class Probe:
    first: int  # the lines of the code that follows it, up to a block or the end of a statement
    last: int
    code: tuple[ast.AST, ...]
    function: Function  # the outermost
    before: int | None  # the probe whose code decides whether this one is reached
    turn: int = 0  # it stands for that turn of a loop, and for no line
    statement: ast.stmt | None = None  # that it stands before


def probed(tree: ast.Module, probes: list[Probe]) -> ast.Module:
    """Changes the tree. A probe's number is its place in `probes`, which grows."""
    _Prober(probes).visit(tree)
    return ast.fix_missing_locations(tree)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """In the order of the source, and without the probes."""
    if not (isinstance(node, ast.Call) and getattr(node.func, "id", "") in (HIT, LOOP)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from own_nodes(child)


def _call(name: str, number: int, at: ast.AST) -> ast.expr:
    call = ast.Call(ast.Name(name, ast.Load()), [ast.Constant(number)], [])
    return ast.copy_location(call, at)


def _header(statement: ast.stmt) -> list[ast.AST]:
    fields = (value for name, value in ast.iter_fields(statement) if name not in _BLOCKS)
    parts = (each for value in fields for each in (value if isinstance(value, list) else [value]))
    return [each for each in parts if isinstance(each, ast.AST)]


class _Prober(ast.NodeTransformer):
    def __init__(self, probes: list[Probe]) -> None:
        self._probes = probes
        self._function: Function | None = None
        self._last: int | None = None

    def _add(self, at: ast.stmt | ast.expr, code: list[ast.AST], turn: int = 0) -> int:
        assert self._function is not None
        ends = (getattr(each, "end_lineno", None) or 0 for each in code)
        last = max([at.lineno, *ends])
        statement = at if isinstance(at, ast.stmt) and not turn else None
        self._probes.append(
            Probe(at.lineno, last, tuple(code), self._function, self._last, turn, statement)
        )
        self._last = len(self._probes) - 1
        return self._last

    def _expression(self, node: ast.expr) -> ast.expr:
        hit = _call(HIT, self._add(node, [node]), node)
        return ast.copy_location(ast.BoolOp(ast.Or(), [hit, self.visit(node)]), node)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for each in statements:
            is_text = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
            if not (is_text or isinstance(each, ast.Global | ast.Nonlocal)):
                hit = _call(HIT, self._add(each, _header(each)), each)
                block.append(ast.copy_location(ast.Expr(hit), each))
            block += self._statement(each)
        return block

    def _statement(self, node: Any) -> list[ast.stmt]:
        has_blocks = hasattr(node, "body") or isinstance(node, ast.Match)
        if isinstance(node, Function | ast.ClassDef) or not has_blocks:
            return [self.visit(node)]
        for name in ("test", "iter", "subject"):
            if hasattr(node, name):
                setattr(node, name, self.visit(getattr(node, name)))
        deciding, is_loop = self._last, isinstance(node, ast.For | ast.While)
        turns = [self._add(node, _header(node), n + 1) for n in range(MOST_TURNS * is_loop)]
        for owner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for name in ("body", "orelse", "finalbody"):
                if getattr(owner, name, None):
                    self._last = deciding
                    setattr(owner, name, self._block(getattr(owner, name)))
        self._last = deciding
        if not turns:
            return [node]
        node.body.insert(0, ast.copy_location(ast.Expr(_call(LOOP, turns[0], node)), node))
        return [ast.copy_location(ast.Expr(_call(LOOP, ~turns[0], node)), node), node]

    def visit_FunctionDef(self, node: Any) -> Any:
        outer = self._function, self._last
        self._function = self._function or node
        is_lambda = isinstance(node, ast.Lambda)
        node.body = self._expression(node.body) if is_lambda else self._block(node.body)
        self._function, self._last = outer
        if not is_lambda:  # a decorator may hold a condition, as a lambda
            self._function = self._function or node
            node.decorator_list = [self._lambdas(each) for each in node.decorator_list]
            self._function = outer[0]
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def _lambdas(self, node: ast.expr) -> ast.expr:
        for each in [each for each in ast.walk(node) if isinstance(each, ast.Lambda)][:1]:
            self.visit(each)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.BoolOp:
        if self._function is not None:
            node.values = [self.visit(node.values[0]), *map(self._expression, node.values[1:])]
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.IfExp:
        if self._function is not None:
            node.test = self.visit(node.test)
            deciding, node.body = self._last, self._expression(node.body)
            self._last = deciding
            node.orelse, self._last = self._expression(node.orelse), deciding
        return node
