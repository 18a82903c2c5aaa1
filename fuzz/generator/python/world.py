"""The live values of a program that is being grown, and the statements that have made them."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from types import CodeType, SimpleNamespace
from typing import Any

import torch

from corpus.python.describe import describe
from corpus.python.form import IMPORTS, TENSOR
from corpus.python.play import MODULE, Seen, new_module
from corpus.python.watch import Refused, Watch, parts_of
from fuzz.generator.choices import Choices, Reject

_VARIABLE = re.compile(rf"(v|C|fn)\d+|{TENSOR}")
_FUEL = 600  # for one statement


@dataclass(frozen=True)
class Entry:
    """A value, and a variable or an attribute that holds it."""

    text: str
    value: Any


@cache
def _modules() -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec("\n".join(IMPORTS.values()), names)
    return names


class World:
    """All statements run in one namespace. Their scopes are settled when the program is put up."""

    def __init__(self, choices: Choices) -> None:
        self.choices, self.watch, self._numbers = choices, Watch(), count(1)
        self.texts: list[str] = []
        self.hidden: set[str] = set()  # variables that later statements may not use
        self.is_caller = False  # the statements are now those between two calls
        self._codes: list[CodeType] = []
        self._pool: list[Entry] | None = None
        self.rewind(0)

    def new(self, stem: str = "v") -> str:
        return f"{stem}{next(self._numbers)}"

    def rewind(self, count: int) -> list[str]:
        """Go back to the state after so many statements, and give those that followed."""
        undone, self._pool = self.texts[count:], None
        del self.texts[count:], self._codes[count:]
        self.names = new_module(_modules() | self.watch.names)
        for code in self._codes:
            self.watch.fuel = _FUEL
            with suppress(Exception, Refused):  # the whole program is run again in the end
                exec(code, self.names)
        return undone

    def run(self, text: str) -> BaseException | None:
        """Keep the statements if they run, or else give the error."""
        self.watch.fuel, self.watch.refusal, self._pool = _FUEL, None, None
        try:
            exec(code := self.watch.compile(ast.parse(text)), self.names)
            if self.watch.refusal:
                raise self.watch.refusal
        except (Exception, Refused) as error:
            # A call that rejects its arguments has seldom done anything.
            if "\n" in text or not isinstance(error, TypeError | AttributeError | SyntaxError):
                self.rewind(len(self.texts))
            return error
        self.texts.append(text)
        self._codes.append(code)
        return None

    def forget(self, count: int) -> None:
        """Drop the statements after so many, which have changed nothing."""
        del self.texts[count:], self._codes[count:]

    def seen(self) -> Seen:
        """Of all but iterators, which to look at would use up."""
        found = Seen()
        with suppress(Exception, Refused):
            for each in self.pool(
                lambda v: not any(hasattr(type(p), "__next__") for p in parts_of(v))
            ):
                describe(each.value, each.text, found.facts, {})
        found.facts |= {k: v.tolist() for k, v in found.facts.items() if torch.is_tensor(v)}
        return found

    def must_run(self, text: str) -> None:
        if self.run(text):
            raise Reject

    def pool(self, is_wanted: Callable[[Any], object] = lambda value: True) -> list[Entry]:
        """The oldest first."""
        if self._pool is None:
            self._pool = []
            for name, value in self.names.items():
                if _VARIABLE.fullmatch(name) and name not in self.hidden:
                    self._pool += (Entry(name, value), *_attributes(name, value))
        return [each for each in self._pool if is_wanted(each.value)]


def is_own(value: Any) -> bool:
    """Whether its class is one of the program's."""
    return type(value).__module__ == MODULE


def _attributes(name: str, value: Any) -> list[Entry]:
    if not (is_own(value) or type(value) is SimpleNamespace) or not type(value).__dictoffset__:
        return []
    held = object.__getattribute__(value, "__dict__")
    held = {**held, **held.get("_parameters", {}), **held.get("_buffers", {})}
    held |= held.get("_modules", {})
    names = (each for each in held if str(each).isidentifier() and each[0] != "_")
    return [Entry(f"{name}.{key}", held[key]) for key in names if key not in ("training", "calls")]
