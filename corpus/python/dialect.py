"""A Python program as a case, and as a file."""

from __future__ import annotations

import ast
from typing import Any

import torch

from corpus.case import Case
from corpus.program import Dialect, Printed, Program
from corpus.python.cut import without
from corpus.python.form import text_of
from corpus.quoting import docstring

DYNAMO_ALONE = "dynamo:eager"  # the target that it is for, unless its file names another


def is_python_program(tree: ast.Module) -> bool:
    """Whether a file defines `run(compile)`, which yields what it sees."""
    return any(
        isinstance(each, ast.FunctionDef)
        and (each.name, ast.unparse(each.args)) == ("run", "compile")
        and any(isinstance(node, ast.Yield) for node in ast.walk(each))
        for each in tree.body
    )


def case_of_python(text: str) -> Case:
    return Case(torch.nn.Module(), ((),), python=text)


def print_python(program: Program, *, doc: str | None = None, **_: Any) -> Printed:
    return Printed(("" if doc is None else f"{docstring(doc)}\n\n") + text_of(program))


def _no_ops(op: str) -> Any:
    raise TypeError("a Python program is run as a whole")


PYTHON = Dialect(
    name="python",
    function=_no_ops,
    to_case=lambda program: case_of_python(text_of(program)),
    print=print_python,
    data_suffix=".data",
    reference=lambda _: "plain Python",
    without=without,
)
