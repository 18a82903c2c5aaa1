"""A repro's lines that turn a hang, a runaway or a silent end into a failure that says so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec

EXITED = "the process ended before the script did"
_MEMORY_GIB = 4


@dataclass(frozen=True)
class Guard:
    imports: Sequence[str] = ()
    before: Sequence[str] = ()
    after: Sequence[str] = ()


def guard_for(spec: Spec, outcome: Outcome) -> Guard:
    if outcome.verdict == "timeout":
        seconds = 120 if spec.target.extra else 15  # a first compile may take a minute
        wait = f"faulthandler.dump_traceback_later({seconds}, exit=True)"
        return Guard(["import faulthandler"], [wait])
    if "|memory|" in outcome.signature:
        limit = f"resource.setrlimit(resource.RLIMIT_DATA, ({_MEMORY_GIB} << 30,) * 2)"
        return Guard(["import resource"], [limit])
    if "|SystemExit|" in outcome.signature or "|exit " in outcome.signature:
        watch = [
            "reader, writer = os.pipe()",
            "if os.fork():  # to exit with 0 halfway is a failure too",
            "    os.close(writer)",
            f'    raise SystemExit(0 if os.read(reader, 1) else "{EXITED}")',
        ]
        return Guard(["import os"], watch, ['os.write(writer, b".")'])
    if outcome.signature.startswith("death|"):
        return Guard(["import faulthandler"], ["faulthandler.enable()"])
    return Guard()
