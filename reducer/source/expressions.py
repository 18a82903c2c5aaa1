"""Passes inside statements: arguments, operands and numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import libcst as cst

from reducer.moves import Choices, Move, Subsets
from reducer.source.statements import replaced
from reducer.source.text import Site, Source

# A looser check would not be a simpler one, and another backend would show another bug.
_KEPT = ("rtol", "atol", "equal_nan", "backend")


def _lists(source: Source, sites: Sequence[Site], field: str, wanted: Any) -> Iterator[Move]:
    for site in sites:
        items = {
            source.code(_bare(each)): each for each in getattr(site.node, field) if wanted(each)
        }
        if items:
            build = partial(_without, source, site.node, field, items)
            yield Subsets((field, site.key), list(items), build, settled=True)


def _bare(item: Any) -> Any:
    return item.with_changes(comma=cst.MaybeSentinel.DEFAULT) if hasattr(item, "comma") else item


def _without(
    source: Source, node: Any, field: str, items: dict[str, Any], keys: Sequence[str]
) -> Source | None:
    kept = [each for each in getattr(node, field) if all(each is not items[key] for key in keys)]
    kept[-1:] = map(_bare, kept[-1:])
    try:
        return replaced(source, node, [node.with_changes(**{field: kept})], 0)
    except cst.CSTValidationError:
        return None


def _is_keyword(arg: cst.Arg) -> bool:
    return arg.keyword is not None and arg.keyword.value not in _KEPT


def drop_settings(source: Source) -> Iterator[Move]:
    """The keywords of a compiler's call, and the entries of its options."""
    calls = [s for s in source.sites(cst.Call) if "compile" in source.code(s.node.func)[-24:]]
    yield from _lists(source, calls, "args", _is_keyword)
    nodes = {site.node for site in calls}
    tables = [site for site in source.sites(cst.Dict) if nodes & set(site.parents)]
    yield from _lists(source, tables, "elements", bool)


def drop_elements(source: Source) -> Iterator[Move]:
    """Keyword arguments, decorators, the layers of a `Sequential`, and entries of containers."""
    calls = source.sites(cst.Call)
    # A function that lacks an operand may never be reached while the bug lives, and fail after.
    makers = [s for s in calls if source.code(s.node.func).rpartition(".")[2][:1].isupper()]
    yield from _lists(source, [s for s in calls if s not in makers], "args", _is_keyword)
    yield from _lists(
        source, makers, "args", lambda a: _is_keyword(a) or isinstance(a.value, cst.Call)
    )
    yield from _lists(source, source.sites(cst.FunctionDef | cst.ClassDef), "decorators", bool)
    containers = source.sites(cst.Dict | cst.List | cst.Tuple)
    # To drop one of a tensor's numbers or sizes costs a check, and makes it no easier to read.
    loose = [s for s in containers if not any(isinstance(p, cst.Arg) for p in s.parents[-5:])]
    loose = [s for s in loose if not isinstance(s.parents[-1], cst.AssignTarget)]
    yield from _lists(source, loose, "elements", bool)


def _operands(node: Any) -> list[cst.BaseExpression]:
    match node:
        case cst.Call(func=function, args=args):
            receiver = [function.value] if isinstance(function, cst.Attribute) else []
            found = [*receiver, *(each.value for each in args[:3] if not each.keyword)]
        case (
            cst.BinaryOperation(left=left, right=right)
            | cst.BooleanOperation(left=left, right=right)
        ):
            found = [left, right]
        case cst.IfExp(body=body, orelse=other):
            found = [body, other]
        case cst.UnaryOperation(expression=inner) | cst.Subscript(value=inner):
            found = [inner]
    return [each for each in found if not isinstance(each, cst.BaseNumber | cst.BaseString)]


def hoist_operands(source: Source) -> Iterator[Move]:
    """Put an operand in the place of the call or the operator that takes it."""
    imported = {
        (alias.evaluated_alias or alias.evaluated_name).partition(".")[0]
        for alias in (site.node for site in source.sites(cst.ImportAlias))
    }

    def is_module(node: Any) -> bool:
        while isinstance(node, cst.Attribute):
            node = node.value
        return isinstance(node, cst.Name) and node.value in imported

    kinds = cst.Call | cst.BinaryOperation | cst.BooleanOperation | cst.IfExp | cst.Subscript
    for site in source.sites(kinds | cst.UnaryOperation):
        if not isinstance(site.parents[-1], cst.Expr):
            operands = [_fitted(each, site) for each in _operands(site.node) if not is_module(each)]
            build = partial(replaced, source, site.node, operands)
            yield Choices(site.key, range(len(operands)), build, settled=True)


def _fitted(operand: Any, site: Site) -> Any:
    """With parentheses where it needs them."""
    binds = isinstance(operand, cst.Name | cst.Call | cst.Attribute | cst.Subscript | cst.List)
    is_free = isinstance(site.parents[-1], cst.Assign | cst.Return | cst.Arg | cst.Element)
    bare = (binds or is_free) and not isinstance(operand, cst.Tuple | cst.GeneratorExp)
    if bare and "\n" not in site.key[0]:
        return operand.with_changes(lpar=(), rpar=())
    return (
        operand if binds else operand.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    )


def shrink_numbers(source: Source) -> Iterator[Move]:
    """All the places of one large integer at once, as they are mostly one size."""
    places: dict[int, list[Any]] = {}
    for site in source.sites(cst.Integer):
        places.setdefault(site.node.evaluated_value, []).append(site.node)

    def build(nodes: list[Any], value: int) -> Source | None:
        return source.edited(dict.fromkeys(nodes, cst.Integer(str(value))))

    for value in sorted((each for each in places if each > 16), reverse=True):
        smaller = [each for each in (2, 8, 16, 64, 256, 4096) if each < value]
        yield Choices(value, smaller, partial(build, places[value]), settled=True)
