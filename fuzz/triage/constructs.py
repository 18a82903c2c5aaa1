"""Describes a Python program by its constructs, each with the types that it has met."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any

from corpus.program import Program
from corpus.program.facts import Facts
from corpus.python.form import FUNCTION, IMPORTS, TENSOR, assigns, header, statements, text_of
from corpus.python.watch import Watch, kind_of, watched
from fuzz.findings.ordinary import CURIOSITY
from fuzz.triage.site import Site

OUTSIDE, LATER, RAISES = "made outside", "between calls", "raises"
_SIGNS = {
    "Add": "+",
    "Sub": "-",
    "Mult": "*",
    "Div": "/",
    "FloorDiv": "//",
    "Mod": "%",
    "Pow": "**",
    "BitOr": "|",
    "BitAnd": "&",
    "BitXor": "^",
    "LShift": "<<",
    "RShift": ">>",
    "MatMult": "@",
    "Eq": "==",
    "NotEq": "==",
    "Lt": "<",
    "LtE": "<",
    "Gt": "<",
    "GtE": "<",
    "Is": "is",
    "IsNot": "is",
    "In": "in",
    "NotIn": "in",
    "And": "and",
    "Or": "or",
    "USub": "-",
    "UAdd": "+",
    "Invert": "~",
    "Not": "not",
}
# What the code of a model seldom holds.
_RARE = re.compile(
    r"\.__\w+__|def __(?!(init|call|len|[gs]etitem|iter|enter|exit|post_init|getattr)__)|bytes"
    rf"|bytearray|complex|User[A-Z]|ChainMap|Flag|frozenset|(int|str|float|set) subclass|{RAISES}"
    r"|Tensor subclass|as_subclass|deque|Counter|Exception|StrEnum|outer generator|\bset\b|\btry\b"
    r"|itertools\.(?!chain|product)|operator\.|functools\.(?!partial)|\bvars\b|\bdelete\b|\.Field"
)


def constructs(program: Program) -> list[Site]:
    """Those of the set-up, then of the caller, then of the function. A site's name is its line."""
    tree, watch = watched(text_of(program))
    body: list[Any] = tree.body[-1].body  # type: ignore[attr-defined]
    at = [getattr(each, "name", "") for each in body].index(FUNCTION)
    calls = [each for each in body[at + 1 :] if f"{FUNCTION}({TENSOR}" in ast.unparse(each)]
    changes = [each for each in body[at + 1 :] if each not in calls]
    outer = dict.fromkeys(assigns(*body[:at]) - {TENSOR}, "captured")
    outer |= dict.fromkeys(getattr(body[0], "names", ()), "global")
    outer |= {each.arg: "" for each in body[at].args.args[1:]}
    found = [_site(each, "a later call", set()) for each in calls[1:]]
    for block, place in ((body[:at], OUTSIDE), (changes, LATER), (body[at].body[:-1], "")):
        for each in statements(block):
            pairs = list(_of_statement(each, watch))
            for node in (node for part in header(each) for node in _inside_out(part)):
                pairs[-1:-1] = _of_expression(node, watch, {} if place else outer)
            if ast.unparse(each).startswith(f"{TENSOR} = ") and place:
                pairs = [pair for pair in pairs if "requires_grad=" in pair[1]]
            found += [_site(each, name, {place, *traits}) for name, traits in pairs]
    return found


def _site(statement: ast.stmt, name: str, traits: set[str]) -> Site:
    traits -= {"", "int"}  # which is what a reduction puts where any value would do
    traits |= {CURIOSITY} if _RARE.search(" ".join([name, *traits])) else set()
    return Site(str(statement.lineno), Facts(), name, name, "", frozenset(traits), "", False, 1)


def _inside_out(node: ast.AST) -> Iterator[Any]:
    for child in ast.iter_child_nodes(node):
        yield from _inside_out(child)
    yield node


def _kind(node: Any, watch: Watch) -> str:
    if isinstance(node, ast.Slice | ast.Starred):
        return "slice" if isinstance(node, ast.Slice) else f"*{_kind(node.value, watch)}"
    return kind_of(watch.values[node]) if node in watch.values else ""


def _of_statement(node: Any, watch: Watch) -> Iterator[tuple[str, set[str]]]:
    match node:
        case ast.ClassDef():
            yield "class", {re.sub(r"C\d+", "own", ast.unparse(each)) for each in node.bases}
        case ast.FunctionDef() if node.name != "__init__":
            yield f"def {node.name.rstrip('0123456789')}", set()
        case ast.AugAssign():
            sign = _SIGNS[type(node.op).__name__]
            yield f"{_kind(node.target, watch)} {sign}=".strip(), {_kind(node.value, watch)}
        case ast.Assign(targets=[ast.Tuple(), *_]):
            yield "unpacking", {_kind(node.value, watch)}
        case ast.For():
            yield "for", {_kind(node.iter, watch), "else" * bool(node.orelse)}
        case ast.With():
            yield "with", {_kind(each.context_expr, watch) for each in node.items}
        case ast.Match():
            for each in (n for case in node.cases for n in ast.walk(case.pattern)):
                if isinstance(each, ast.pattern) and not isinstance(each, ast.MatchAs):
                    yield f"case {type(each).__name__[5:].lower()}", {_kind(node.subject, watch)}
        case ast.If() | ast.While() | ast.Assert():
            yield type(node).__name__.lower(), {_kind(node.test, watch)}
        case ast.Try():
            yield "try", {"finally" * bool(node.finalbody), "else" * bool(node.orelse)}
        case ast.Raise() | ast.Delete() | ast.Nonlocal() | ast.Global():
            yield type(node).__name__.lower(), {"from" * bool(getattr(node, "cause", None))}


def _of_expression(node: Any, watch: Watch, outer: dict[str, str]) -> list[tuple[str, set[str]]]:
    def kinds(*nodes: Any) -> set[str]:
        return {_kind(each, watch) for each in nodes}

    name, traits = "", set[str]()
    verb = {ast.Store: " =", ast.Del: " del"}.get(type(getattr(node, "ctx", None)), "")  # type: ignore[arg-type]
    match node:
        case ast.Name() if node.id in outer and (kind := _kind(node, watch)):
            return [(f"outer {kind}", {outer[node.id]})]
        case ast.Call() if node.func in watch.values:
            name, given = _callee(node.func, watch), [*node.args, *(k.value for k in node.keywords)]
            traits = kinds(*given) | {f"{each.arg or '**'}=" for each in node.keywords}
            traits |= {f"{count} arguments" for count in range(2, len(given) + 1)}
        case ast.Attribute() if node.value in watch.values and not _is_of_a_module(node):
            is_method = callable(watch.values.get(node)) and node.attr not in ("value", "other")
            name = "" if is_method else f"{_kind(node.value, watch)}.{node.attr}{verb}"
        case ast.Subscript() if node.value in watch.values:
            name, traits = f"{_kind(node.value, watch)}[]{verb}", kinds(node.slice)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op, *_], [right, *_]):
            left, right = (right, left) if isinstance(op, ast.In | ast.NotIn) else (left, right)
            name = f"{_kind(left, watch)} {_SIGNS[type(op).__name__]}" * (right in watch.values)
            traits = kinds(right)
        case ast.UnaryOp(op, operand) | ast.BoolOp(op, [operand, *_]):
            is_there = operand in watch.values and not isinstance(operand, ast.Constant)
            name = f"{_SIGNS[type(op).__name__]} {_kind(operand, watch)}" * is_there
        case ast.FormattedValue():
            traits = {"spec" * bool(node.format_spec), "!r" * (node.conversion > 0)}
            return [("f-string", traits | kinds(node.value))]
        case ast.Starred() if not verb:
            return [("*", kinds(node.value))]
        case ast.comprehension():
            return [("for", kinds(node.iter))]
        case ast.Lambda() | ast.GeneratorExp() | ast.YieldFrom() | ast.Set():
            return [(type(node).__name__.lower(), set())]
        case ast.Dict() if None in node.keys:
            return [("**", kinds(*node.values))]
    raises = bool(name) and not verb and node not in watch.values
    if raises and re.search(r"Tensor|torch|Parameter", " ".join([name, *traits])):
        return [("a tensor's error", set())]  # Dynamo meets them all in one place
    return [(name, traits | {RAISES * raises})] if name else []


def _is_of_a_module(node: Any) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", "") in IMPORTS


def _callee(node: Any, watch: Watch) -> str:
    if _is_of_a_module(node) or hasattr(builtins, getattr(node, "id", "")):
        return ast.unparse(node)
    if isinstance(node, ast.Attribute):
        return f"{_kind(node.value, watch)}.{node.attr}"
    return f"{_kind(node, watch)}()"
