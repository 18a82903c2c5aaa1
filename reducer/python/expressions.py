"""Passes inside the statements of a Python program."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch

from corpus.program import Program
from corpus.python.form import IMPORTS, TENSOR, Form, assigns, header, statements, text_of
from corpus.python.watch import Watch, parts_of, watched_by
from reducer.moves import Choices, Move, Subsets
from reducer.python.blocks import edited, keyed

_PLAIN = {"NoneType", "bool", "int", "float", "complex", "str", "bytes", "range", "slice"}
_CONTAINERS = {"list", "tuple", "dict", "set", "frozenset", "deque", "OrderedDict", "Counter"}
_MOST_CHARACTERS = 80
_LISTS = ("elts", "args", "keywords", "decorator_list", "bases", "ifs", "handlers", "cases")


def _holders(form: Form) -> list[ast.stmt]:
    """The statements whose expressions may change."""
    own = (each for each in statements(form.run.body) if each is not form.f)
    return [
        s
        for s in own
        if not re.match(r"(y = )?f\(\)|yield", ast.unparse(s)) or s not in statements(form.caller)
    ]


def _expressions(form: Form) -> dict[Any, Any]:
    """Those that give a value, but for what is called. The outermost come first."""
    nodes = [n for each in _holders(form) for part in header(each) for n in ast.walk(part)]
    fixed = {getattr(n, field, None) for n in nodes for field in ("func", "format_spec")}
    fixed |= {v for n in nodes if isinstance(n, ast.JoinedStr) for v in n.values}
    fixed |= {v for n in nodes if isinstance(n, ast.pattern) for v in ast.walk(n)}
    fixed |= {getattr(each, "annotation", None) for each in _holders(form)}
    # An error's text is not fixed, and neither is all that it holds.
    fixed |= {n for n in nodes if ast.unparse(n).startswith("error")}
    for each in form.setup:
        fixed |= set(ast.walk(each)) if assigns(each) == {TENSOR} else set()
    return keyed(
        node
        for node in nodes
        if isinstance(node, ast.expr)
        and node not in fixed
        and getattr(node, "id", "") not in IMPORTS
        if type(getattr(node, "ctx", ast.Load())) is ast.Load
        if not isinstance(node, ast.Starred | ast.Slice)
    )


def _replace(new: Callable[[Any, Any], ast.AST], form: Form, keys: Sequence[Any]) -> None:
    nodes = _expressions(form)
    form.put({nodes[key]: new(key, nodes[key]) for key in keys})


def _place(node: Any) -> tuple[int, ...]:
    return node.lineno, node.col_offset, node.end_col_offset


class _Spelling(Watch):
    """Writes each expression's first value down as a literal, where one holds it."""

    def __init__(self) -> None:
        super().__init__()
        self.literals: dict[tuple[int, ...], str] = {}

    def see(self, at: int, value: Any) -> Any:
        if (node := self.nodes[at][0]) not in self.values and _is_literal(value):
            text = re.sub(r"\b(deque|OrderedDict|Counter)\(", r"collections.\g<0>", repr(value))
            if len(text) <= _MOST_CHARACTERS:
                self.literals[_place(node)] = re.sub(r"\binf\b", "math.inf", text)
        elif node not in self.values and type(value) is torch.Tensor:
            self.literals[_place(node)] = TENSOR
        return super().see(at, value)


def _is_literal(value: Any) -> bool:
    if type(value).__name__ not in _PLAIN | _CONTAINERS:
        return False
    return all(type(each).__name__ in _PLAIN | _CONTAINERS for each in parts_of(value))


def fold(program: Program) -> Iterator[Move]:
    """The value that eager has computed in the place of the code for it, and `x` for a tensor."""
    watched_by(spelling := _Spelling(), text := text_of(program))
    found = {k: (n, spelling.literals.get(_place(n))) for k, n in _expressions(Form(text)).items()}
    new = {key: text for key, (node, text) in found.items() if text and text != key[0]}
    new = {
        key: text
        for key, text in new.items()
        if not isinstance(found[key][0], ast.Name) or len(text) < 6
    }
    edit = partial(_replace, lambda key, _: ast.parse(new[key], mode="eval").body)
    for name, is_tensor in (("fold", False), ("tensors", True)):
        keys = [key for key, text in new.items() if (text == TENSOR) == is_tensor]
        yield Subsets(name, keys, partial(edited, program, edit))


def _operands(node: Any) -> list[ast.expr]:
    """The nearest expressions inside, other than modules and constants."""
    found: list[ast.expr] = []
    for child in ast.iter_child_nodes(node):
        is_through = child is getattr(node, "func", None) and not isinstance(child, ast.Call)
        if (
            is_through
            or isinstance(child, ast.Starred | ast.FormattedValue | ast.Slice)
            or not isinstance(child, ast.expr)
        ):
            found += _operands(child)
        elif (
            not isinstance(child, ast.Constant) and type(getattr(child, "ctx", 0)) is not ast.Store
        ):
            found.append(child)
    heads = [(each, ast.unparse(each).partition(".")[0]) for each in found]
    return [e for e, head in heads if head not in (*IMPORTS, "error") or isinstance(e, ast.Call)]


def hoist(program: Program) -> Iterator[Move]:
    """An operand in the place of what takes it."""

    def edit(key: Any, form: Form, at: int) -> None:
        _replace(lambda _, node: _operands(node)[at], form, [key])

    for key, node in _expressions(Form(text_of(program))).items():
        yield Choices(
            key, range(len(_operands(node))), partial(edited, program, partial(edit, key))
        )


def _elements(form: Form) -> dict[Any, tuple[Any, str, Any]]:
    """Each with the node and the field that hold it."""
    found: list[tuple[Any, str, Any]] = []
    for each in _holders(form):
        for node in (each, *(n for part in header(each) for n in ast.walk(part))):
            fields = ("values",) if isinstance(node, ast.Dict | ast.JoinedStr) else _LISTS
            lists = ((name, getattr(node, name, None)) for name in fields)
            if not isinstance(node, ast.arguments) and (
                assigns(each) != {TENSOR} or "grad" in ast.unparse(node)
            ):
                found += [
                    (node, name, e) for name, items in lists if type(items) is list for e in items
                ]
    return dict(zip(keyed(each[2] for each in found), found, strict=True))


def drop_elements(program: Program) -> Iterator[Move]:
    """Items, arguments, decorators, bases, handlers and cases."""

    def edit(form: Form, keys: Sequence[Any]) -> None:
        for node, field, element in list(map(_elements(form).__getitem__, keys)):
            at = getattr(node, field).index(element)
            for name in ("keys", "values") if isinstance(node, ast.Dict) else (field,):
                del getattr(node, name)[at]

    yield Subsets(
        "elements", list(_elements(Form(text_of(program)))), partial(edited, program, edit)
    )


def plain_values(program: Program) -> Iterator[Move]:
    """1 in the place of a value that could be any."""
    form = Form(text_of(program))
    whole = {getattr(each, "value", None) for each in form.f.body[-1:]}
    keys = [key for key, node in _expressions(form).items() if key[0] != "1" and node not in whole]
    edit = partial(_replace, lambda *_: ast.Constant(1))
    yield Subsets("ones", keys, partial(edited, program, edit))
