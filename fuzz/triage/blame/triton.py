"""Blame inside Inductor's Triton generator: the method that wrote the kernel's line at fault."""

from __future__ import annotations

import inspect
import sys
import traceback
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

from corpus.program import Program
from fuzz.findings.details import Blame
from fuzz.oracle.effort import Effort, effort
from fuzz.oracle.judge import judge_program
from fuzz.targets.triton.memory import IllegalAccessError
from fuzz.triage.blame import contrast, pytorch
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import blame_function, short_path, under
from fuzz.workers.sandbox import Enter

_GENERATOR = under("_inductor/codegen/triton")
_BY_DEVICE = under("_inductor/lowering.py", "_inductor/decomposition.py")
# Nearly every kernel needs these. A cast is less common than the rest.
_COMMON = ("load", "store", "store_reduction", "constant", "index_expr", "value_expr")
_CAST = "to_dtype"


def blame(query: BlameQuery) -> Location | None:
    from fuzz.targets.triton.kernel import AT_LINE  # it needs an extra

    line = query.outcome.log.partition(AT_LINE)[2].partition("\n")[0]
    if not (line or query.outcome.difference):
        return None  # the traceback says where
    if query.outcome.difference and (found := pytorch.inductor(query)):
        return found
    writers = query.in_a_fork(partial(_writers, query, query.program)) or {}
    if writer := writers.get(line):
        # Every wrong address is written by one method, and comes from the op's own code.
        ops = "+".join(sorted({call.operator for call in query.program.ops}))
        is_astray = query.outcome.signature.cause == IllegalAccessError.__name__
        place = f"{writer.name} for {ops}" if is_astray else writer.name
        return Location(replace(writer, evidence=f"it wrote the kernel's line {line}"), place)
    found = contrast.by_contrast(query, _GENERATOR)
    if found and found.decisive:
        return found
    if writer := _most_particular({*writers.values()}):
        evidence = "it writes what is particular to the failing kernel"
        return Location(replace(writer, evidence=evidence), writer.name)
    return found if found and found.blame else contrast.by_contrast(query, _BY_DEVICE)


def _name(writer: Blame) -> str:
    return writer.function.rpartition(".")[2]


def _most_particular(writers: set[Blame]) -> Blame | None:
    own = [each for each in writers if _name(each) not in _COMMON]
    own = [each for each in own if _name(each) != _CAST] or own
    return own[0] if len(own) == 1 else None


def _writers(query: BlameQuery, program: Program, enter: Enter) -> dict[str, Blame]:
    """For each line of the kernels, the method that was asked for the operation behind it."""
    from torch._inductor.codegen.common import CSEProxy
    from torch._inductor.utils import IndentedBuffer

    write, found = IndentedBuffer.writeline, dict[str, tuple[type, str]]()

    def writeline(buffer: Any, line: Any) -> None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_qualname.startswith("CSEProxy.") and "self" in frame.f_locals:
                proxy: CSEProxy = frame.f_locals["self"]
                name = frame.f_code.co_name
                if name == "_default":
                    method: tuple[type, str] = type(proxy.parent_handler), frame.f_locals["name"]
                elif hasattr(proxy.kernel, name):
                    method = type(proxy.kernel), name
                else:
                    continue
                for each in str(getattr(line, "line", line)).splitlines():
                    found.setdefault(each.strip(), method)
                break
        write(buffer, line)

    effort.set(Effort.QUICK)
    with patch.object(IndentedBuffer, "writeline", writeline):
        judge_program(program, query.spec, enter)
    methods = {each: _definition(*each) for each in {*found.values()}}
    return {line: blame for line, each in found.items() if (blame := methods[each])}


def _definition(kind: type, name: str) -> Blame | None:
    """Decorators and routers hide most of these functions, so it looks in the classes' text."""
    for owner in kind.__mro__:
        if name in vars(owner):
            lines, first = inspect.getsourcelines(owner)
            for at, text in enumerate(lines, first):
                if text.startswith(f"    def {name}("):
                    file = short_path(inspect.getfile(owner))
                    if "codegen/" in file:
                        return Blame(file, f"{owner.__name__}.{name}", at, "")
    blame = blame_function(getattr(kind, name), "")
    return blame and replace(blame, function=f"{kind.__name__}.{name}")
