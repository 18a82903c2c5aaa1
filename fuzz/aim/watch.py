"""Makes this process and its later forks run probed code, and reads what a fork has reached."""

from __future__ import annotations

import builtins
import gc
import mmap
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType

from fuzz.aim.probes import HIT, LOOP, MOST_TURNS
from fuzz.targets import plugin

# A mark is a probe's number, and the line that called its function if that is watched too. So a
# helper that many passes share shows each one's progress.
_LINE_BITS, _MOST_MARKS = 24, 1 << 16
_log = memoryview(mmap.mmap(-1, 8 * _MOST_MARKS)).cast("q")  # a count, and then the marks
_seen: set[int] = set()
_turns: dict[int, int] = defaultdict(int)
_code: dict[str, CodeType] = {}
_real = cache(os.path.realpath)


def probe_of(mark: int) -> int:
    return mark >> _LINE_BITS


def caller_of(mark: int) -> int:
    return mark & ((1 << _LINE_BITS) - 1)


def mark_of(probe: int, caller: int = 0) -> int:
    return probe << _LINE_BITS | caller


def clear() -> None:
    _log[0] = 0


def marks() -> frozenset[int]:
    """Since `clear`. A fork that has died has still left its own."""
    return frozenset(_log[1 : _log[0] + 1])


def note(mark: int) -> None:
    if not (count := _log[0]):
        _seen.clear()
    if mark not in _seen and count + 1 < _MOST_MARKS:
        _seen.add(mark)
        _log[count + 1], _log[0] = mark, count + 1


def _hit(probe: int, depth: int = 1) -> None:
    caller = sys._getframe(depth).f_back
    is_watched = caller is not None and caller.f_code.co_filename in _code
    note(mark_of(probe, caller.f_lineno if caller and is_watched else 0))


def _loop(probe: int) -> None:
    """A negative number starts the loop."""
    if probe < 0:
        _turns[~probe] = 0
    elif (turn := _turns[probe]) < MOST_TURNS:
        _turns[probe] += 1
        _hit(probe + turn, 2)


def install(code: Mapping[str, CodeType]) -> None:
    """`code` has the probed module for each real path."""
    _code.update(code)
    vars(builtins).update({HIT: _hit, LOOP: _loop})
    plugin.replaced_code.update(code)
    get_code = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: (  # type: ignore[method-assign,assignment]
        _code.get(_real(vars(self)["path"])) or get_code(self, name)
    )
    _swap_imported()


def _inner(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _inner(each)


def _swap_imported() -> None:
    """A module cannot be imported twice, as it registers things. So its functions get new code."""
    twins = defaultdict(list)
    for path, module in _code.items():
        for each in _inner(module):
            twins[path, each.co_qualname, each.co_firstlineno].append(each)
    gc.unfreeze()
    for function in gc.get_objects():
        if type(function) is FunctionType:
            old = function.__code__
            found = twins.get((_real(old.co_filename), old.co_qualname, old.co_firstlineno), [])
            if len(found) == 1 and found[0].co_freevars == old.co_freevars:
                function.__code__ = found[0]
    gc.freeze()
