"""Runs a Python program, and notes all that its caller sees."""

from __future__ import annotations

import io
import linecache
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from types import CodeType, ModuleType
from typing import Any

import torch

from corpus.python.describe import describe

MODULE, FILE = "opsift_python", "<opsift_python>"
MISSING = "missing"
IDENTITIES = ("is", "shares")  # the last words of paths to the same object, or the same memory
Compile = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass
class Seen:
    facts: dict[str, Any] = field(default_factory=dict)  # texts, and the values of tensors
    printed: str = ""


@contextmanager
def quietly() -> Iterator[io.StringIO]:
    """The state that a program starts from. Gives what it prints."""
    with (
        torch.enable_grad(),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()) as printed,
    ):
        yield printed


def new_module(names: Mapping[str, Any] = {}) -> dict[str, Any]:
    module = sys.modules[MODULE] = ModuleType(MODULE)  # Dynamo looks globals up by this name
    vars(module).update(names)
    return vars(module)


def compiled(text: str) -> CodeType:
    linecache.cache[FILE] = len(text), None, text.splitlines(keepends=True), FILE
    return compile(text, FILE, "exec", dont_inherit=True)


def play(code: CodeType, compile: Compile = lambda f: f, names: Mapping[str, Any] = {}) -> Seen:
    """In a new module, which starts with these names."""
    found, module = Seen(), new_module(names)
    seen: dict[int, Any] = {}
    with quietly() as printed:
        exec(code, module)
        for at, each in enumerate(module["run"](compile), 1):
            describe(each, f"step {at}", found.facts, seen)
    found.printed = printed.getvalue()
    return found


def first_difference(expected: Seen, actual: Seen) -> tuple[str, str, str] | None:
    """A path and its two facts, apart from the values of tensors."""
    for path in {**expected.facts, **actual.facts}:
        due, given = (_told(each.facts.get(path, MISSING)) for each in (expected, actual))
        if due != given:
            return path, due, given
    return None


def by_name(text: str, path: str) -> str:
    """With a variable's name for its place, where each step of a program yields the same ones."""
    sights = set(re.findall(r"(?m)^    yield \(([\w, ]*)\)$", text))
    names = re.findall(r"\w+", sights.pop()) if len(sights) == 1 else []
    found = re.match(r"step (\d+)\[(\d+)\]", path)
    if not found or int(found[2]) >= len(names):
        return path
    return ("" if found[1] == "1" else "the later ") + names[int(found[2])] + path[found.end() :]


def _told(fact: Any) -> str:
    return f"{fact.dtype} {list(fact.shape)}" if torch.is_tensor(fact) else str(fact)
