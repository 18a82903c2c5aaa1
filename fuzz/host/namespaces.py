"""Keeps our top-level packages apart from a user's of the same names, such as their `compiler`.

Python holds one module for each name. So the two sets take turns in `sys.modules`: the user's
while their code runs, and ours the rest of the time.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

PACKAGES = ("compiler", "corpus", "fuzz", "reducer")
ROOT = Path(__file__).parents[2]


def _is_ours(spec: ModuleSpec | None) -> bool:
    return bool(spec and spec.origin and Path(spec.origin).resolve().parents[1] == ROOT.resolve())


def _take(names: Sequence[str]) -> dict[str, ModuleType]:
    taken = [each for each in sys.modules if each.partition(".")[0] in names] if names else []
    return {each: sys.modules.pop(each) for each in taken}


class _Finder:
    """Finds these names in `specs`, whatever comes first on the path."""

    def __init__(self, specs: dict[str, ModuleSpec]) -> None:
        self.specs = specs
        self.modules: dict[str, ModuleType] = {}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return self.specs.get(name)

    def enter(self) -> dict[str, ModuleType]:
        hidden = _take(list(self.specs))
        sys.modules.update(self.modules)
        sys.meta_path.insert(0, self)
        return hidden

    def leave(self, hidden: dict[str, ModuleType]) -> None:
        sys.meta_path.remove(self)
        self.modules = _take(list(self.specs))
        sys.modules.update(hidden)


class Theirs:
    """What a user's code in this folder would import, were opsift not there."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        places = [
            each for each in (self._folder, *sys.path) if Path(each).resolve() != ROOT.resolve()
        ]
        found = {name: PathFinder.find_spec(name, places) for name in PACKAGES}
        self._finder = _Finder({name: each for name, each in found.items() if each and each.origin})

    @contextmanager
    def active(self) -> Iterator[None]:
        hidden = self._finder.enter()
        sys.path.insert(0, self._folder)
        try:
            yield
        finally:
            sys.path.remove(self._folder)
            self._finder.leave(hidden)


class _Ours:
    """For a process whose path has a user's package before ours."""

    def __init__(self) -> None:
        lost = [name for name in PACKAGES if not _is_ours(find_spec(name))]
        found = {name: PathFinder.find_spec(name, [str(ROOT)]) for name in lost}
        self._finder = _Finder({name: each for name, each in found.items() if each})
        self._hidden: dict[str, ModuleType] | None = None

    def enter(self) -> None:
        self._hidden = self._finder.enter()

    def _leave(self) -> None:
        self._finder.leave(self._hidden or {})
        self._hidden = None

    @contextmanager
    def active(self, wanted: bool = True) -> Iterator[None]:
        """In a user's own process: ours inside this block, or with `wanted` false, theirs again."""
        switches = wanted == (self._hidden is None)
        there, back = (self.enter, self._leave) if wanted else (self._leave, self.enter)
        if switches:
            there()
        try:
            yield
        finally:
            if switches:
                back()


OURS = _Ours()
