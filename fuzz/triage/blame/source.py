"""From a file and a line of a compiler to a name that is the same on every machine."""

from __future__ import annotations

import ast
import inspect
import linecache
import sysconfig
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import corpus
from fuzz.findings.details import Blame

IsOwn = Callable[[str], bool]  # whether a file is the compiler's
_ROOT = Path(corpus.__file__).parents[1]
_LIBRARIES = (
    "torch/",
    "numpy/",
    "sympy/",
    "mpmath/",
    "typing_ext",
    "onnx/",
    "onnxruntime/",
    "google/protobuf/",
)
_NOT_THEIRS = (
    *(f"{_ROOT / name}/" for name in ("corpus", "fuzz", "reducer")),
    *(f"site-packages/{name}" for name in _LIBRARIES),
)
_STANDARD = sysconfig.get_path("stdlib")


def under(*parts: str) -> IsOwn:
    return lambda file: file.endswith(".py") and any(part in file for part in parts)


def is_users(file: str) -> bool:
    """Whether a file may belong to a user's own compiler, wherever that is installed."""
    is_standard = file.startswith(_STANDARD) and "-packages/" not in file
    is_library = is_standard or any(part in file for part in _NOT_THEIRS)
    return file.endswith(".py") and not is_library and Path(file).is_file()


def short_path(file: str) -> str:
    """From the top of its package, or else only its name."""
    _, found, inside = file.rpartition("-packages/")
    if found:
        return inside
    top = Path(file).parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    return Path(file).relative_to(top).as_posix()


def _scopes(file: str, line: int) -> Iterator[str]:
    try:
        node: ast.AST | None = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return
    while node is not None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        node = next((each for each in _statements(node) if _holds(each, line)), None)


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.stmt) else _statements(child)


def _holds(node: ast.stmt, line: int) -> bool:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return first <= line <= (node.end_lineno or first)


def blame_line(file: str, line: int, evidence: str, name: str = "<lambda>") -> Blame:
    """A line in a lambda or a comprehension counts for the function around it."""
    return Blame(short_path(file), ".".join(_scopes(file, line)) or name, line, evidence)


def blame_function(function: Any, evidence: str) -> Blame | None:
    """None for what has no Python source."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    code = getattr(function, "__code__", None)
    if code is None or not Path(code.co_filename).is_file():
        return None
    return blame_line(code.co_filename, code.co_firstlineno, evidence, code.co_name)


def text_of(file: str, line: int) -> str:
    """A line's text names it better than its number, which any edit above it moves."""
    return " ".join(linecache.getline(file, line).split())


def is_a_raise(file: str, line: int) -> bool:
    return text_of(file, line).startswith(("raise ", "assert "))
