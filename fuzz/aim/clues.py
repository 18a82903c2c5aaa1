"""Reads hints out of source: the ops, numbers and words near a condition."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from fuzz.aim.probes import Function, own_nodes
from fuzz.generator.mutation.hints import ANY_OP, Hints, dtypes_named, op_named

_OWNERS = frozenset("aten prims torch F functional nn operator op ops".split())  # noqa: SIM905
_DEPTH = 2  # how many definitions deep a name is followed
_LARGEST = 1 << 31


class Source:
    """The definitions of the aimed files, by name."""

    def __init__(self, trees: Iterable[ast.Module]) -> None:
        self.definitions: dict[str, list[ast.AST]] = defaultdict(list)
        for tree in trees:
            for statement in outer_statements(tree):
                for name in defined_by(statement):
                    self.definitions[name].append(statement)

    def around(
        self, code: Iterable[ast.AST], function: Function | None, line: int
    ) -> list[ast.AST]:
        """The code, with the definitions that it uses: of the file, or above it in the function."""
        assigned: dict[str, list[ast.AST]] = {}
        for node in own_nodes(function) if function else ():
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.For) and node.lineno < line:
                value = node.iter if isinstance(node, ast.For) else node.value
                assigned |= {name: [value] for name in defined_by(node) if value}
        found, followed = list(code), set[str]()
        latest = found
        for _ in range(_DEPTH):
            names = [name for each in latest for name in used_by(each) if name not in followed]
            followed.update(names)
            latest = [
                each
                for name in dict.fromkeys(names)
                for each in (assigned.get(name) or self.definitions.get(name) or [])
                if each is not function and not isinstance(each, ast.ClassDef)
            ]
            found = found + latest
        return found


def outer_statements(owner: ast.AST) -> Iterator[ast.stmt]:
    """Those that no function holds."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, ast.stmt) and (isinstance(node, Function) or not hasattr(node, "body")):
            yield node
        elif not isinstance(node, ast.expr):
            yield from outer_statements(node)


def defined_by(statement: ast.AST) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return [statement.name]
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", ast.Pass())]
    return [node.id for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)]


def used_by(code: ast.AST) -> Iterator[str]:
    for node in own_nodes(code):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls"):
            yield node.attr


def hints_in(code: Iterable[ast.AST], language: str) -> Hints:
    ops: list[str | None] = []
    numbers: list[float] = []
    words: list[str] = []
    overloads: dict[ast.AST, str] = {}
    positions, negated = set[ast.AST](), set[ast.AST]()
    for node in (node for each in code for node in own_nodes(each)):
        if isinstance(node, ast.Attribute):
            overloads[node.value] = node.attr
            words.append(node.attr)
            if getattr(node.value, "id", getattr(node.value, "attr", "")) in _OWNERS:
                ops.append(op_named(node.attr, overloads.get(node, ""), language))
        elif isinstance(node, ast.FunctionDef):
            ops.append(op_named(node.name, language=language))
        elif isinstance(node, ast.Name) and node.id == "len":
            words.append(node.id)
        elif isinstance(node, ast.keyword) and node.arg:
            words.append(node.arg)
        elif isinstance(node, ast.Subscript):
            positions.update(ast.walk(node.slice))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            negated.add(node.operand)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
            words += ["is"] if not isinstance(node.comparators[0], ast.Constant) else []
        elif isinstance(node, ast.Constant) and node not in positions:
            if isinstance(node.value, str) and re.fullmatch(r"[\w.:]{1,60}", node.value):
                name, _, overload = re.sub(r"^\w+::|^aten\.", "", node.value).partition(".")
                words.append(node.value)
                ops.append(op_named(name, overload, language))
            elif isinstance(node.value, int | float) and abs(node.value) <= _LARGEST:
                numbers.append(-node.value if node in negated else node.value)
    return Hints(tuple(filter(None, ops)), (), tuple(numbers), dtypes_named(words), tuple(words))


def first_condition(code: ast.AST) -> ast.AST:
    """Without the later operands of `and` and `or`, which have probes of their own."""
    while isinstance(code, ast.BoolOp | ast.UnaryOp):
        code = code.values[0] if isinstance(code, ast.BoolOp) else code.operand
    return code


def pressing(own: Hints, behind: Hints) -> Hints:
    """What a condition is about. Code also reads `args` merely to get from one op to the next."""
    words = [word for word in behind.words if word not in ("args", "kwargs")]
    if own.ops:
        return Hints(pressing=(ANY_OP,))
    if "is" in own.words and not own.dtypes:
        return Hints(pressing=("is",))
    return Hints(
        pressing=(*words, *own.words, *([ANY_OP] if bool(behind.ops) and not own.numbers else []))
    )


def with_chain(hints: Hints) -> Hints:
    return replace(hints, chain=hints.ops)


def hints_in_text(name: str, text: str, language: str) -> Hints:
    """For a pass in C++: the words of its name, and the strings in its file."""
    parts = re.findall(r"[A-Z]?[a-z]+", name)
    pairs = [a + b for a, b in pairwise(parts)]
    words = [*parts, *pairs, *re.findall(r'"(?:\w+\.)*(\w{1,40})"', text)]
    ops = tuple(filter(None, (op_named(word, language=language) for word in words)))
    return Hints(ops, dtypes=dtypes_named(words), words=tuple(words))
