"""Lets our reducer shrink a failing `@given` test's programs, with that test as the judge.

Hypothesis shrinks the choices that made a program, and cannot cut ops out of the middle of one.
It has no hook for another shrinker, so its private API is used, and only here. Where a version
lacks a piece of that, Hypothesis shrinks by itself.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from hypothesis import Phase
from hypothesis.control import current_build_context

from corpus.program import Program
from fuzz.generator.settings import Settings
from fuzz.host.namespaces import OURS
from reducer.driver import search

_SECONDS = 300  # as long as Hypothesis would shrink
_HOOKS = ("exit_with", "should_generate_more", "shrink_interesting_test_cases")
_tests: WeakKeyDictionary[Any, _Test] = WeakKeyDictionary()


def drawn(make: Callable[[], Program], settings: Settings) -> Program:
    """What `make` draws, or the smaller program that has taken its place."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "execute_once":
        frame = frame.f_back
    state = frame.f_locals.get("self") if frame else None
    runner: Any = getattr(state, "_runner", None)
    if not all(hasattr(runner, name) for name in _HOOKS):
        return make()
    if Phase.shrink not in runner.settings.phases:
        return make()
    if state not in _tests:
        _tests[state] = test = _Test()
        test.hook(state, runner)
    return _tests[state].draw(make, settings)


class _Test:
    """A draw is named by the choices that its test case had made when it ended."""

    def __init__(self) -> None:
        self._draws: dict[str, tuple[Program, Settings]] = {}  # of the latest test case
        self._smaller: dict[str, Program] = {}
        self._names: set[int] = set()  # the hash of every draw's
        self._data: Any = None
        self._draws_more = False  # than one program, such as options for the compiler
        self._only: str | None = None  # the draw being reduced, if it need not be made again

    def draw(self, make: Callable[[], Program], settings: Settings) -> Program:
        if self._only in self._smaller:
            return self._smaller[self._only or ""]
        if (data := current_build_context().data) is not self._data:
            self._data, self._draws = data, {}
        self._draws_more |= bool(data.choices)
        program = make()
        self._draws[name := repr(data.choices)] = program, settings
        self._names.add(hash(name))
        return self._smaller.get(name, program)

    def hook(self, state: Any, runner: Any) -> None:
        leave, goes_on, shrink = (getattr(runner, name) for name in _HOOKS)
        failures = getattr(runner, "interesting_test_cases", None)
        failures = runner.interesting_examples if failures is None else failures

        def is_alone() -> bool:
            return not self._draws_more and all(
                hash(repr(each.choices)) in self._names for each in failures.values()
            )

        def exit_with(reason: Any) -> None:
            runner.exit_with = leave
            for origin, failure in list(failures.items()):
                self._reduce(state, origin, failure.choices, is_alone() and len(failures) == 1)
            leave(reason)

        runner.exit_with = exit_with
        runner.should_generate_more = lambda: not (failures and is_alone()) and goes_on()
        runner.shrink_interesting_test_cases = lambda: None if is_alone() else shrink()

    def _reduce(self, state: Any, origin: Any, choices: Any, is_alone: bool) -> None:
        def fails() -> bool:
            try:
                state.execute_once(type(self._data).for_choices(choices))
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # `pytest.fail` raises no `Exception`
                return bool(type(origin).from_exception(error) == origin)
            return False

        for name in list(self._draws) if fails() else ():
            self._only = name if is_alone else None
            self._reduce_draw(name, fails)

    def _reduce_draw(self, name: str, fails: Callable[[], bool]) -> None:
        first, settings = self._draws[name]
        best, draws = first, self._draws

        def still_fails(program: Program) -> bool:
            self._smaller[name] = program
            with OURS.active(False):
                return _is_within(program, settings, first) and fails()

        try:
            with OURS.active():
                best = search(
                    first, lambda some: [*map(still_fails, some)], seconds=_SECONDS
                ).program
        finally:
            self._smaller[name] = best
            self._draws, self._only = draws, None


def _is_within(program: Program, settings: Settings, first: Program) -> bool:
    """Whether the strategy might have drawn it, as far as a test could rely on that."""
    dtypes, before = ({str(i.value().dtype)[6:] for i in p.inputs} for p in (program, first))
    new = {c.operator for c in program.ops} - {c.operator for c in first.ops}
    return (
        len(program.ops) >= min(settings.min_ops, len(first.ops))
        and dtypes - before <= {*settings.allowed_dtypes}
        and new <= {*(settings.ops or new)} - {*settings.exclude_ops}
    )
