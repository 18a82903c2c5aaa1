"""The aimed code as a worker sees it: its probes, which of them matter, and their hints."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType

from corpus.case import read_source
from corpus.errors import InputError
from fuzz.aim import clues, passes, watch
from fuzz.aim.goals import goals
from fuzz.aim.places import PASS, Place
from fuzz.aim.probes import Function, Probe, probed
from fuzz.aim.records import Lines
from fuzz.generator.mutation.hints import Hints

AIMED, NEAR = 4, 1  # the worth of a probe in an aimed function, and in one on the way there
_CONDITION, _FUNCTION = 12, 1  # how much the hints of each count


@dataclass(frozen=True)
class _File:
    path: str
    tree: ast.Module
    probes: range


def _uncalled(tree: ast.Module) -> list[ast.FunctionDef]:
    """The functions that only start as a target. No program can lead into one."""
    used = {name for each in tree.body for name in clues.used_by(each)}
    functions = (each for each in tree.body if isinstance(each, ast.FunctionDef))
    return [each for each in functions if each.name not in used and not each.decorator_list]


class Coverage:
    def __init__(self, places: Sequence[Place], own: Collection[str] = ()) -> None:
        """`own` is the file of a user's target, into which no other file calls."""
        self.probes: list[Probe] = []
        self.code: dict[str, CodeType] = {}
        self.aimed: dict[int, tuple[str, int]] = {}  # the file and line of each aimed probe
        self.passes: dict[int, Place] = {}  # by the number that stands for each as a probe
        self._files: dict[str, _File] = {}
        chosen = [(each, self._file(each)) for each in places if each.is_python]
        self._source = clues.Source(each.tree for each in self._files.values())
        for place, file in chosen:
            self._aim(place, file)
        for place in (each for each in places if not each.is_python):
            number = passes.number_of(Path(place.path.removeprefix(PASS)).stem)
            self.aimed[number], self.passes[number] = (place.path, 1), place
        if not self.aimed:
            raise InputError("--aim-diff: no code that runs has changed since that ref")
        self.goals = goals(self.probes, self.aimed)
        self._worth = self._worth_of_functions()
        self.after: dict[int | None, list[int]] = defaultdict(list)
        for number, probe in enumerate(self.probes):
            if not probe.turn:
                self.after[probe.before].append(number)
        idle = {
            node
            for path in own
            if path in self._files
            for node in _uncalled(self._files[path].tree)
        }
        self.starts = [n for n in self.after[None] if self.probes[n].function not in idle]
        self.hints = cache(self._hints)
        self._of_function = cache(self._hints_of_function)

    def _file(self, place: Place) -> _File:
        folders = [Path(), *map(Path, sys.path)]
        path = next((each / place.path for each in folders if (each / place.path).is_file()), None)
        if path is None:
            raise InputError(
                f"--aim {place.path}: there is no such file, here or among the installed packages"
            )
        if (name := str(path.resolve())) not in self._files:
            start = len(self.probes)
            try:
                tree = probed(ast.parse(read_source(path), name), self.probes)
                self.code[name] = compile(tree, name, "exec", dont_inherit=True)
            except (SyntaxError, ValueError, RecursionError) as error:
                raise InputError(f"cannot aim at {name}, which does not parse: {error}") from None
            self._files[name] = _File(name, tree, range(start, len(self.probes)))
        return self._files[name]

    def _aim(self, place: Place, file: _File) -> None:
        def is_hit(first: int, last: int) -> bool:
            return any(first <= end and start <= last for start, end in place.ranges)

        # A table, a default or a decorator has run before any program. It shows in its users.
        names, functions = set[str](), set[ast.AST]()
        for each in clues.outer_statements(file.tree):
            if isinstance(each, ast.FunctionDef):
                start = min([each.lineno, *(node.lineno for node in each.decorator_list)])
                functions |= {each} if is_hit(start, each.body[0].lineno - 1) else set()
            elif is_hit(each.lineno, each.end_lineno or 0):
                names.update(clues.defined_by(each))
        found = [
            number
            for number in file.probes
            if not (probe := self.probes[number]).turn
            and (
                not place.ranges
                or is_hit(probe.first, probe.last)
                or probe.function in functions
                or any(names.intersection(clues.used_by(each)) for each in probe.code)
            )
        ]
        if not found and not place.from_diff:
            raise InputError(f"--aim {place.path}: no function has code there. Check the lines")
        self.aimed |= {number: (file.path, self.probes[number].first) for number in found}

    def _worth_of_functions(self) -> dict[Function, int]:
        aimed = {self.probes[n].function for n in self.aimed if n not in self.passes}
        uses = {
            function: {
                each
                for name in clues.used_by(function)
                for each in self._source.definitions.get(name, ())
            }
            for function in {probe.function for probe in self.probes}
        }
        above = set(aimed)
        while more := {each for each, used in uses.items() if used & above} - above:
            above |= more
        below = set(aimed)
        while more := {each for each in uses if any(each in uses[f] for f in below)} - below:
            below |= more
        return dict.fromkeys(above | below, NEAR) | dict.fromkeys(aimed, AIMED)

    def worth(self, number: int) -> int:
        if number >= len(self.probes):  # a pass that has changed the graph
            return AIMED * 4 if number in self.passes else NEAR * bool(self.passes)
        return self._worth.get(self.probes[number].function, 0) * (1 + (number in self.aimed))

    def lines(self, numbers: Iterable[int]) -> Lines:
        found = defaultdict(set)
        for path, line in (self.aimed[each] for each in numbers if each in self.aimed):
            found[path].add(line)
        return {path: sorted(lines) for path, lines in found.items()}

    def function_name(self, mark: int) -> str:
        number = watch.probe_of(mark)
        return (
            getattr(self.probes[number].function, "name", "") if number < len(self.probes) else ""
        )

    def _hints(self, mark: int, language: str) -> Hints:
        """For getting past the code at a mark."""
        if (number := watch.probe_of(mark)) >= len(self.probes):
            path = Path(self.passes[number].path if number in self.passes else "")
            text = path.read_text(errors="replace") if path.is_file() else ""
            return clues.hints_in_text(path.stem.removeprefix(PASS), text, language)
        near = [self.probes[number]]
        if line := watch.caller_of(mark):  # a helper is told what to look for by its caller
            near += [p for p in self.probes if p.first <= line <= p.last and not p.turn][-1:]
        found = Hints()
        for probe in near:
            at_hand = list(map(clues.first_condition, probe.code))
            code = self._source.around(at_hand, probe.function, probe.first)
            own, behind = (clues.hints_in(each, language) for each in (at_hand, code))
            found += own * _CONDITION + behind * (_CONDITION // 3)
            found += clues.hints_in(probe.code, language)
            found += clues.pressing(own, behind if probe is near[0] else own)
        return found + self._of_function(near[-1].function, language) * _FUNCTION

    def _hints_of_function(self, function: Function, language: str) -> Hints:
        decorators = getattr(function, "decorator_list", [])
        own = clues.with_chain(clues.hints_in([*decorators, function], language))
        return own + clues.hints_in(self._source.around([function], function, 0)[1:], language)
