"""A script's text with its syntax tree, and edits of that tree."""

from __future__ import annotations

import ast
import builtins
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import libcst as cst

from corpus.errors import InputError

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
_GIVEN = frozenset([*dir(builtins), "__file__", "__class__"])


@dataclass(frozen=True)
class Site:
    """A node, with a key that names it in smaller scripts too: its code, and which of those."""

    key: tuple[str, int]
    node: Any
    parents: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Source:
    text: str

    @cached_property
    def tree(self) -> cst.Module:
        try:
            return cst.parse_module(self.text)
        except (cst.ParserSyntaxError, RecursionError) as error:
            raise InputError(f"the script cannot be parsed for a reduction: {error}") from None

    @cached_property
    def syntax(self) -> ast.Module:
        """Python's own tree, which is quicker to ask."""
        return ast.parse(self.text)

    @cached_property
    def is_python(self) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(self.text, "candidate", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return False
        return True

    @cached_property
    def statement_keys(self) -> list[str]:
        nodes = ast.walk(self.syntax)
        return [type(each).__name__ for each in nodes if isinstance(each, ast.stmt)]

    @cached_property
    def size(self) -> tuple[float, ...]:
        nodes = list(ast.walk(self.syntax))
        numbers = [n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is int]
        statements = sum(isinstance(n, ast.stmt) and not isinstance(n, ast.Pass) for n in nodes)
        return statements, len(nodes), sum(numbers), len(self.text)

    @cached_property
    def undefined(self) -> frozenset[str]:
        return frozenset(read_names(self.syntax) - bound_names(self.syntax) - _GIVEN)

    def code(self, node: cst.CSTNode) -> str:
        return self.tree.code_for_node(node)

    def sites(self, kind: Any) -> list[Site]:
        seen: Counter[str] = Counter()
        found = []
        for node, parents in self._nodes:
            if isinstance(node, kind):
                is_block = isinstance(node, cst.BaseCompoundStatement)
                head = node.with_changes(body=cst.IndentedBlock([])) if is_block else node
                seen[code := self.code(head).strip()] += 1
                found.append(Site((code, seen[code]), node, parents))
        return found

    @cached_property
    def _nodes(self) -> list[tuple[cst.CSTNode, tuple[cst.CSTNode, ...]]]:
        def walk(node: cst.CSTNode, parents: tuple[cst.CSTNode, ...]) -> Iterator[Any]:
            yield node, parents
            for child in node.children:
                if not isinstance(
                    child, cst.BaseParenthesizableWhitespace | cst.TrailingWhitespace
                ):
                    yield from walk(child, (*parents, node))

        return list(walk(self.tree, ()))

    def edited(self, changes: Mapping[Any, Any]) -> Source | None:
        """Each node gives way to another, to None for nothing, or to a function of itself."""

        class Edit(cst.CSTTransformer):
            def on_leave(self, original: Any, updated: Any) -> Any:
                new = changes.get(original, updated)
                return (
                    cst.RemoveFromParent()
                    if new is None
                    else new(updated)
                    if callable(new)
                    else new
                )

        try:
            return Source(self.tree.visit(Edit()).code)
        except (cst.CSTValidationError, TypeError, ValueError):
            return None


def read_names(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def bound_names(node: ast.AST, *, deep: bool = True) -> set[str]:
    """Unless `deep`, only those that it binds in its own scope."""
    names: set[str] = set()
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            names.add(name)
        case ast.alias(name, other):
            names.add(other or name.partition(".")[0])
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            if not deep:
                return {name}
            names.add(name)
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            names.add(name)
    return names.union(*(bound_names(each, deep=deep) for each in ast.iter_child_nodes(node)))
