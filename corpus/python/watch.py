"""Watches a program run in eager: what each expression gives, and whether Python fixes that.

A compiler may order a set, share an immutable value, or end an object's life as it likes. A program
that depends on such a thing has no single right result, so none is generated or reduced to.
"""

from __future__ import annotations

import ast
import collections
import enum
import itertools
import re
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import torch
from torch.optim.lr_scheduler import LRScheduler

from corpus.errors import InvalidProgramError, summary
from corpus.python.form import FUNCTION, GRAPH, is_call
from corpus.python.play import FILE, MODULE, compiled, first_difference, play
from corpus.tensors import identical

_FUEL, _MOST_PARTS, _MOST_ITEMS, _MOST_TEXT, _MOST_OPERAND = 4000, 120, 64, 200, 300
_IMMUTABLE_TYPE = 1 << 8  # among the flags of a class
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_IMMUTABLE = (
    *_SCALARS[2:],
    tuple,
    frozenset,
    range,
    slice,
    types.MethodType,
    type(len),
    torch.Size,
)
_SEQUENCES = (list, tuple, set, frozenset, collections.deque, bytearray)
_OPAQUE = (type, enum.Enum, torch.nn.Module, torch.optim.Optimizer, LRScheduler)
# What only moves a value, or asks what does not depend on a set's order.
_MOVES = (ast.Return, ast.Yield, ast.Expr, ast.NamedExpr, ast.List, ast.Tuple, ast.Dict)
_ASKS = (ast.Compare, ast.If, ast.IfExp, ast.UnaryOp, ast.BoolOp, ast.Subscript, ast.Assert)
_SET_OPERATORS = (ast.BitOr, ast.BitAnd, ast.BitXor, ast.Sub)
_IN_ANY_ORDER = ("len", "bool", "set", "frozenset", "isinstance", "type", "copy", "deepcopy")
_EXPLOSIVE = (ast.Pow, ast.Mult, ast.LShift)
_UNFIXED_ERRORS = ("during iteration", "mutated")


class Refused(BaseException):
    """No handler of the program's catches it."""

    def __init__(self, reason: str, is_unfixed: bool = False) -> None:
        super().__init__(reason)
        self.is_unfixed = is_unfixed


class BrokenError(InvalidProgramError):
    """`lines` are those that the program was in, the outermost first."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"eager rejects the program: {summary(error)}")
        frames = traceback.walk_tb(error.__traceback__)
        self.lines = [line for frame, line in frames if frame.f_code.co_filename == FILE]
        self.error = error


def kind_of(value: Any) -> str:
    """Its type's name. The program's own classes go by what they derive from."""
    kind = value._kind if type(value) is _Bounded else type(value)
    if kind.__module__ != MODULE:
        return "class" if isinstance(value, type) else kind.__name__
    if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields"):
        return "namedtuple" if issubclass(kind, tuple) else "dataclass"
    base = next(each for each in kind.__mro__ if each.__module__ != MODULE)
    return "object" if base is object else f"{base.__name__} subclass"


def parts_of(value: Any) -> list[Any]:
    """It and all that it holds, read without running any of the program's methods."""
    found = [value]
    for each in found:
        if (kind := type(each)) in _SCALARS or issubclass(kind, _OPAQUE):
            continue
        if issubclass(kind, dict):
            found += (*dict.keys(each), *dict.values(each))
        elif issubclass(kind, _SEQUENCES):
            found += next(b for b in _SEQUENCES if issubclass(kind, b)).__iter__(each)
        elif issubclass(kind, collections.abc.MappingView) and not kind.__dictoffset__:
            found += each
        if kind.__dictoffset__ and kind not in (types.ModuleType, types.FunctionType):
            found += object.__getattribute__(each, "__dict__").values()
        if len(found) > _MOST_PARTS:
            raise Refused("a value is too large, or holds itself")
    return found


def _is_exact(tensor: torch.Tensor) -> bool:
    """Sums and products of such numbers are the same in any order and at any precision."""
    with torch._C.DisableTorchFunction():
        values = tensor.detach().flatten().tolist() if tensor.layout == torch.strided else [0.1]
    return all(type(v) is not complex and abs(v) < 256 and v * 64 % 1 == 0 for v in values)


@dataclass
class Watch:
    nodes: list[tuple[Any, Any]] = field(default_factory=list)  # each expression, and its parent
    values: dict[Any, Any] = field(default_factory=dict)  # the first of each expression
    caught: list[str] = field(default_factory=list)  # each error's type and words
    fuel: int = _FUEL
    refusal: Refused | None = None
    _alive: list[Any] = field(default_factory=list)

    @property
    def names(self) -> dict[str, Any]:
        return {"_see": self.see, "_catch": self.catch}

    def compile(self, tree: ast.Module) -> types.CodeType:
        """The tree stays as it is."""
        return compile(self._copied(tree, None), FILE, "exec", dont_inherit=True)

    def _copied(self, node: Any, parent: Any) -> Any:
        if type(node) is list:
            return [self._copied(each, parent) for each in node]
        if not isinstance(node, ast.AST) or not node._fields or isinstance(node, ast.pattern):
            return node
        if type(node) is ast.FunctionDef and node.name.startswith(GRAPH):
            return node
        place = {name: getattr(node, name) for name in node._attributes}
        above = parent if type(node) is ast.keyword else node
        fields = [self._copied(getattr(node, name), above) for name in node._fields]
        copy: Any = type(node)(*fields, **place)

        def call(name: str, *args: Any) -> ast.Call:
            return ast.Call(ast.Name(name, ast.Load(), **place), list(args), [], **place)

        if type(node) is ast.ExceptHandler:
            copy.body.insert(0, ast.Expr(call("_catch"), **place))
        if type(node) is ast.AugAssign and type(node.target) is ast.Name:
            self.nodes.append((node.target, node))
            name = ast.Name(node.target.id, ast.Load(), **place)
            first = call("_see", ast.Constant(len(self.nodes) - 1, **place), name)
            pair = ast.Tuple([first, copy.value], ast.Load(), **place)
            copy.value = ast.Subscript(pair, ast.Constant(1, **place), ast.Load(), **place)
        is_value = isinstance(node, ast.expr) and type(getattr(node, "ctx", None)) not in _WRITES
        if not is_value or type(node) in _NO_VALUES or type(parent) is ast.JoinedStr:
            return copy
        if type(parent) is ast.FormattedValue and node is parent.format_spec:
            return copy
        self.nodes.append((node, parent))
        return call("_see", ast.Constant(len(self.nodes) - 1, **place), copy)

    def refuse(self, reason: str, is_unfixed: bool = False) -> Refused:
        self.refusal = Refused(reason, is_unfixed)
        return self.refusal

    def catch(self) -> None:
        self.admit(sys.exception())

    def admit(self, error: BaseException | None) -> None:
        """Refuses an error that only an edit has caused, or that Python need not raise."""
        if isinstance(error, NameError | RecursionError | MemoryError):
            raise self.refuse(f"it catches {summary(error)}")
        if isinstance(error, RuntimeError) and any(w in str(error) for w in _UNFIXED_ERRORS):
            raise self.refuse("a container changes while it is gone through", True)
        said = summary(error) if isinstance(error, TypeError) else type(error).__name__
        self.caught.append(re.sub(r"'[^']*'|\d+", "", said))

    def see(self, at: int, value: Any) -> Any:
        (node, parent), self.fuel = self.nodes[at], self.fuel - 1
        if self.fuel < 0:
            raise self.refuse("it runs for too long")
        self.values.setdefault(node, value)
        self._alive.append(value)  # a plain run then differs if it depends on a value's end
        if type(parent) in (ast.Yield, ast.Return) or is_call(node):
            return value
        if type(parent) is ast.Compare and type(value) in _IMMUTABLE and _asks_identity(parent):
            raise self.refuse("it asks for the identity of an immutable value", True)
        for each in parts_of(value):
            self._vet(each, node, parent)
        is_lazy = hasattr(kind := type(value), "__next__") and kind.__module__ != MODULE
        if is_lazy and type(node) is ast.Call and kind not in (types.GeneratorType, _Bounded):
            return _Bounded(value, self)
        return value

    def _vet(self, value: Any, node: Any, parent: Any) -> None:
        kind = type(value)
        if _is_the_librarys(value):
            if not _only_looks(node, parent):
                raise self.refuse("it might change a class or a function of a library")
        elif issubclass(kind, int):
            is_operand = type(parent) is ast.Call or type(getattr(parent, "op", 0)) in _EXPLOSIVE
            if int.__abs__(value) > (_MOST_OPERAND if is_operand else 1 << 80):
                raise self.refuse("a number is too large")
        elif kind in (float, complex) and value != value:
            raise self.refuse("a container finds NaN by its identity", True)
        elif kind in (str, bytes, range):
            if len(value) > _MOST_TEXT:
                raise self.refuse("a text or a range is too long")
            if kind is str:
                self.vet_text(value)
        elif issubclass(kind, (set, frozenset)):
            is_many = (set if issubclass(kind, set) else frozenset).__len__(value) > 1
            if is_many and not self._is_in_any_order(node, parent):
                raise self.refuse("it depends on the order of a set", True)
        elif issubclass(kind, torch.Tensor) and not _only_moves(node, parent):
            with torch._C.DisableTorchFunction():
                is_large = value.numel() > _MOST_ITEMS
            if is_large or not _is_exact(value):
                raise self.refuse("Python reads a tensor that has been rounded", True)

    def vet_text(self, text: str) -> None:
        if " at 0x" in text.lower() or "grad_fn" in text.lower():
            raise self.refuse("a text holds an address, or a node of autograd", True)

    def _is_in_any_order(self, node: Any, parent: Any) -> bool:
        if _only_moves(node, parent) or type(parent) in _ASKS:
            return True
        if type(parent) is ast.Attribute:
            return parent.attr != "pop" and not parent.attr.startswith("_")
        if type(parent) is ast.Call:
            name = getattr(parent.func, "attr", None) or getattr(parent.func, "id", "")
            receiver = self.values.get(getattr(parent.func, "value", None))
            return name in _IN_ANY_ORDER or isinstance(receiver, set | frozenset)
        return type(getattr(parent, "op", None)) in _SET_OPERATORS


_WRITES = (ast.Store, ast.Del)
_NO_VALUES = (ast.Starred, ast.Slice, ast.FormattedValue)


def _asks_identity(node: ast.Compare) -> bool:
    sides = (node.left, *node.comparators)
    has_a_singleton = any(type(getattr(each, "value", 0)) in _SCALARS[:2] for each in sides)
    return any(type(op) in (ast.Is, ast.IsNot) for op in node.ops) and not has_a_singleton


def _is_the_librarys(value: Any) -> bool:
    """Whether it is a thing that could be changed, and that would outlast the program."""
    if issubclass(type(value), type):
        return not value.__flags__ & _IMMUTABLE_TYPE and value.__module__ != MODULE
    is_code = type(value) is types.FunctionType and value.__globals__.get("__name__") != MODULE
    return (is_code and value.__module__ != MODULE) or type(value) is types.ModuleType


def _only_looks(node: Any, parent: Any) -> bool:
    if type(parent) is ast.Call:
        return node is parent.func or getattr(parent.func, "id", "") in (FUNCTION, "isinstance")
    if type(parent) is ast.Attribute:
        return type(parent.ctx) is ast.Load and parent.attr not in ("register", "__setattr__")
    return type(parent) in (*_MOVES, ast.Assign, ast.Compare, ast.ClassDef, ast.FunctionDef)


def _only_moves(node: Any, parent: Any) -> bool:
    if type(parent) is ast.Call:
        name = getattr(parent.func, "id", "")
        return name == FUNCTION or name.startswith(GRAPH)
    if type(parent) is ast.Assign:
        return all(type(each) in (ast.Name, ast.Attribute) for each in parent.targets)
    if type(parent) is ast.Attribute:
        return parent.attr in ("requires_grad_", "sum", "backward")
    return type(parent) in _MOVES


class _Bounded:
    """An iterator that is written in C may have no end, and would use no fuel."""

    __slots__ = ("_kind", "_next", "_watch")

    def __init__(self, inner: Iterator[Any], watch: Watch) -> None:
        self._next = itertools.islice(inner, None).__next__
        self._watch, self._kind = watch, type(inner)

    def __iter__(self) -> _Bounded:
        return self

    def __next__(self) -> Any:
        self._watch.fuel -= 10
        if self._watch.fuel < 0:
            raise self._watch.refuse("an iterator has no end")
        return self._next()


_Bounded.__module__ = "itertools"  # so that it is described as any other iterator is


@lru_cache(maxsize=4)
def watched(text: str) -> tuple[ast.Module, Watch]:
    """Raises `BrokenError` unless the program runs, and has one right result."""
    return watched_by(Watch(), text)


def watched_by(watch: Watch, text: str) -> tuple[ast.Module, Watch]:
    try:
        first = play(watch.compile(tree := ast.parse(text)), names=watch.names)
        watch.vet_text(first.printed)
        if watch.refusal:
            raise watch.refusal
        second = play(compiled(text))
        tensors = (path for path, fact in first.facts.items() if torch.is_tensor(fact))
        is_same = first.printed == second.printed and not first_difference(first, second)
        if not (is_same and all(identical(first.facts[p], second.facts[p]) for p in tensors)):
            raise Refused("it gives other results each time", True)
    except (Exception, Refused) as error:
        raise BrokenError(error) from None
    return tree, watch
