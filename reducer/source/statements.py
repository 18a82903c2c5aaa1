"""Passes on whole statements."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import libcst as cst

from reducer.moves import Choices, Move, Subsets
from reducer.source.text import Site, Source, Statement, bound_names, read_names

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_PLAIN = frozenset([*sys.stdlib_module_names, "numpy"])  # to import these changes nothing


def slices(source: Source, lines: Collection[int]) -> list[Source]:
    """The top-level statements that those lines need, by ever more careful guesses."""
    body, found = source.syntax.body, []
    if len(body) != len(source.tree.body):  # some line holds two statements
        body = [
            each for at, each in enumerate(body) if not at or body[at - 1].end_lineno != each.lineno
        ]
        if len(body) != len(source.tree.body):
            return []
    spans = [range(each.lineno, (each.end_lineno or 0) + 1) for each in body]
    roots = {at for at, span in enumerate(spans) if any(line in span for line in lines)}
    for care in range(3) if roots else ():
        kept = _needed(source, body, roots, care)
        dropped = (node for at, node in enumerate(source.tree.body) if at not in kept)
        found.append(source.edited(dict.fromkeys(dropped)))
    return [without_unused_imports(each) for each in found if each and each.is_python]


def _needed(source: Source, body: Sequence[ast.stmt], roots: set[int], care: int) -> set[int]:
    """With care 1, also settings and what may write to a needed name. With 2, what reads one."""
    imports = [each for each in source.syntax.body if isinstance(each, ast.Import | ast.ImportFrom)]
    modules, kept = set[str]().union(*map(bound_names, imports)), set(roots)
    while True:
        names = set[str]().union(*(_free_names(body[at]) for at in kept))
        grown = set(kept)
        for at, node in enumerate(body[: max(roots)]):
            binds, reads = bound_names(node, deep=False), _free_names(node)
            is_effect = not binds or bool(getattr(node, "decorator_list", None))
            touches = reads & names - modules and not isinstance(node, ast.ClassDef)
            is_setting = not binds and reads <= modules and bool(reads)
            is_guessed = (False, is_setting or (touches and is_effect), is_setting or touches)[care]
            if binds & names or "*" in binds or is_guessed:
                grown.add(at)
        if grown == kept:
            return kept
        kept = grown


def _free_names(node: ast.stmt) -> set[str]:
    return read_names(node) - (bound_names(node) if isinstance(node, _DEFINITIONS) else set())


def drop_statements(source: Source) -> Iterator[Move]:
    """The outermost first. With a statement goes whatever is left without a name that it needs."""
    levels: dict[int, dict[Any, Site]] = {}
    for site in source.sites(Statement):
        if not isinstance(site.parents[-1], cst.If) and not _is_import(site.node):
            depth = sum(isinstance(each, cst.IndentedBlock) for each in site.parents)
            levels.setdefault(depth, {})[site.key] = site
    for depth, sites in sorted(levels.items()):
        yield Subsets(depth, list(sites)[::-1], partial(_without, source, sites))
    for site in source.sites(Statement):
        if _is_import(site.node):  # it may be there for what it registers
            yield Choices(site.key, [0], partial(replaced, source, site.node, [None]), True)


def _is_import(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.SimpleStatementLine) and isinstance(
        node.body[0], cst.Import | cst.ImportFrom
    )


def _without(source: Source, sites: dict[Any, Site], keys: Sequence[Any]) -> Source | None:
    smaller = source.edited({sites[key].node: None for key in keys})
    while smaller and smaller.is_python and (lost := smaller.undefined - source.undefined):
        orphans: dict[Any, None] = {}
        for site in smaller.sites(cst.Name):
            is_member = getattr(site.parents[-1], "attr", None) is site.node
            is_keyword = getattr(site.parents[-1], "keyword", None) is site.node
            if site.node.value in lost and not (is_member or is_keyword):
                orphans[next(p for p in reversed(site.parents) if isinstance(p, Statement))] = None
        smaller = smaller.edited(orphans) if orphans else None
    return smaller


def without_unused_imports(source: Source) -> Source:
    """Those that give a name. A dotted one may be there to load its module, and needs a check."""
    used = read_names(source.syntax)
    imports = (ast.Import, ast.ImportFrom)
    given = [n for n in ast.walk(source.syntax) if isinstance(n, imports)]
    if not any(bound_names(each) - used - {"*", "annotations"} for each in given):
        return source
    changes: dict[Any, Any] = {}
    for site in source.sites(cst.Import | cst.ImportFrom):
        if isinstance(site.node.names, cst.ImportStar) or "__future__" in site.key[0]:
            continue
        kept = [
            each
            for each in site.node.names
            if (each.evaluated_alias or each.evaluated_name.partition(".")[0]) in used
            or (
                isinstance(site.node, cst.Import)
                and not each.asname
                and each.evaluated_name not in _PLAIN
            )
        ]
        if len(kept) < len(site.node.names):
            kept[-1:] = [each.with_changes(comma=cst.MaybeSentinel.DEFAULT) for each in kept[-1:]]
            changes[site.node] = site.node.with_changes(names=kept) if kept else None
    smaller = source.edited(changes)
    return smaller if smaller and smaller.is_python else source


def unwrap_blocks(source: Source) -> Iterator[Move]:
    """Put a branch or a body in the place of its `if`, `for`, `while`, `with` or `try`."""
    for site in source.sites(cst.If | cst.For | cst.While | cst.With | cst.Try):
        node, other = site.node, getattr(site.node, "orelse", None)
        bodies = [node.body, *([other.body] if isinstance(other, cst.Else) else [])]
        options = [list(each.body) for each in bodies if isinstance(each, cst.IndentedBlock)]
        if isinstance(node, cst.For) and options:
            listed = isinstance(node.iter, cst.Tuple | cst.List)
            items = (
                [e.value for e in getattr(node.iter, "elements", ())]
                if listed
                else [cst.Integer("0")]
            )
            assignments = (cst.Assign([cst.AssignTarget(node.target)], each) for each in items)
            options += [[cst.SimpleStatementLine([each]), *options[0]] for each in assignments]
        edits: list[Any] = [cst.FlattenSentinel(each) for each in options]
        edits += [other] if isinstance(other, cst.If) else []
        yield Choices(site.key, range(len(edits)), partial(replaced, source, node, edits), True)


def replaced(source: Source, node: Any, others: Sequence[Any], at: int) -> Source | None:
    smaller = source.edited({node: others[at]})
    return (
        smaller if smaller and smaller.is_python and smaller.undefined <= source.undefined else None
    )


def inline_names(source: Source) -> Iterator[Move]:
    """Where `b = a` only renames, say `a`."""
    names = source.sites(cst.Name)
    for site in source.sites(cst.Assign):
        targets, value = [each.target for each in site.node.targets], site.node.value
        if len(targets) == 1 and isinstance(targets[0], cst.Name) and isinstance(value, cst.Name):
            uses = [each.node for each in names if each.node.value == targets[0].value]
            edit = {**dict.fromkeys(uses, value), site.node: None}
            yield Choices(site.key, [0], lambda _, edit=edit: source.edited(edit), settled=True)  # type: ignore[misc]
