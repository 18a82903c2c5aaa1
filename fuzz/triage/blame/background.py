"""The instructions of a user's compiler that ordinary passing programs often run.

A repro's neighbours are few and much alike. What it runs that these programs do not is its own.
"""

from __future__ import annotations

import time
from collections import Counter
from functools import partial
from itertools import takewhile
from types import CodeType

from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.triage.blame.query import BlameQuery
from fuzz.triage.blame.source import IsOwn
from fuzz.workers.sandbox import Enter

Instruction = tuple[str, int, str, int]
_PROGRAMS, _MOST_OPS, _SECONDS = 100, 5, 5.0
_OFTEN = 3  # of those programs. One or two may take a faulty path and pass by luck
_seen: dict[tuple[str, bool, bool, bool], frozenset[Instruction]] = {}


def instruction(code: CodeType, at: int) -> Instruction:
    return code.co_filename, code.co_firstlineno, code.co_name, at


def background(query: BlameQuery, is_own: IsOwn) -> frozenset[Instruction]:
    """A worker finds them once for each target and kind of program."""
    key = str(query.spec), query.program.is_onnx, query.program.trains, query.program.is_flat
    if key not in _seen:
        _seen[key] = query.in_a_fork(partial(_traced, query, is_own)) or frozenset()
    return _seen[key]


def _traced(query: BlameQuery, is_own: IsOwn, enter: Enter) -> frozenset[Instruction]:
    features = ("gradients",) if query.program.trains else ("aliases", "calls")
    settings = Settings(
        language="onnx" if query.program.is_onnx else "torch",
        dtypes=query.spec.target.dtypes,
        with_features=() if query.program.is_flat else features,
        max_ops=_MOST_OPS,
        max_elements=64,
    )
    stream, found, deadline = Stream(settings), Counter[Instruction](), time.monotonic() + _SECONDS
    for index in takewhile(lambda _: time.monotonic() < deadline, range(_PROGRAMS)):
        outcome, trace = query.traced(stream.program(0, index), is_own, enter)
        if outcome.verdict == "ok":
            found.update(instruction(code, at) for code in trace for at in trace[code].lines)
    return frozenset(each for each, count in found.items() if count >= _OFTEN)
