"""A repro's lines that turn a hang, a runaway or a silent end into a failure that says so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.oracle.verdict import Outcome
from fuzz.targets import Spec

EXITED = "the process ended before the script did"
_MEMORY_GIB = 4


@dataclass(frozen=True)
class Watchdog:
    imports: Sequence[str] = ()
    before: Sequence[str] = ()
    after: Sequence[str] = ()


def watchdog_for(spec: Spec, outcome: Outcome) -> Watchdog:
    if outcome.verdict == "timeout":
        seconds = 120 if spec.target.start_up else 15  # a first compile may take a minute
        wait = f"faulthandler.dump_traceback_later({seconds}, exit=True)"
        return Watchdog(["import faulthandler"], [wait])
    if outcome.signature.cause == "memory":
        limit = f"resource.setrlimit(resource.RLIMIT_DATA, ({_MEMORY_GIB} << 30,) * 2)"
        return Watchdog(["import resource"], [limit])
    if outcome.signature.cause.startswith(("SystemExit", "exit ")):
        watch = [
            "reader, writer = os.pipe()",
            "if os.fork():  # to exit with 0 halfway is a failure too",
            "    os.close(writer)",
            f'    raise SystemExit(0 if os.read(reader, 1) else "{EXITED}")',
        ]
        return Watchdog(["import os"], watch, ['os.write(writer, b".")'])
    if outcome.signature.kind == "death":
        return Watchdog(["import faulthandler"], ["faulthandler.enable()"])
    return Watchdog()
