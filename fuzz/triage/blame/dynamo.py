"""Blames the function of Dynamo's that handles the construct which a Python program needs."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import FrameType
from typing import Any

from corpus.python.form import Form, text_of
from corpus.python.play import FILE, MISSING, MODULE
from fuzz.findings.details import Blame
from fuzz.oracle.python import UNCAUGHT
from fuzz.oracle.verdict import Difference
from fuzz.triage.blame import frames
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import blame_line
from fuzz.workers.sandbox import Enter

_HANDLER = re.compile(
    r"_dynamo/variables/(?!base|lazy|builder|hashable|object_protocol)\w+\.py:"
    r"(\w+\.)+(_?call_\w+|var_getattr|\w+_impl|method_\w+|unpack_var_sequence|enter|exit)$"
)
_DISPATCHER = re.compile(
    r"(BuiltinVariable|GetAttrVariable|MethodWrapperVariable)\.call_(function|method|getattr)$"
    r"|call_self_handler|call_binop_handlers|hash_impl|PythonModuleVariable|_call_getattr"
)
_FOR_MANY = re.compile(r"\.(_?call_(function|method)|var_getattr|unpack_var_sequence)$")
_BOOKKEEPING = ("BUILD_CONST_KEY_MAP", "LIST_TO_TUPLE", "LOAD_METHOD", "RETURN_VALUE")
_OWN = "a function of the program's"
_EVIDENCE = "it handles the construct that the failure needs"


@dataclass
class _Step:
    """One instruction of the program, as Dynamo has traced it."""

    line: int
    subject: str  # the method or the function that the handler was asked for, or else the opcode
    handler: Blame | None = None
    has_crashed: bool = False


def locate(query: BlameQuery) -> Location | None:
    outcome = query.outcome
    raised = frames.raised(outcome, query.spec.target)
    if outcome.signature.frame.startswith(UNCAUGHT):
        return Location(None, outcome.signature.line, decisive=True)
    if raised and outcome.signature.kind != "crash":
        return raised
    steps = [each for each in query.in_a_fork(partial(_steps, query)) or () if each.handler]
    if raised:
        # A handler of one construct has one fault, whichever helper then raises.
        last = next((each.handler for each in steps[::-1] if each.has_crashed), None)
        is_particular = last and not _FOR_MANY.search(last.function)
        return replace(raised, place=last.name) if last and is_particular else raised
    # A reduced function ends with what goes wrong, and then returns.
    end = Form(text_of(query.program)).f.end_lineno
    step = next((each for each in steps[::-1] if each.line != end and each.subject != _OWN), None)
    if not (step and step.handler):
        return None
    subject = _shared_symptom(outcome.difference) or step.subject
    return Location(step.handler, f"{step.handler.name}: {subject}", decisive=True)


def _shared_symptom(found: Difference | None) -> str:
    """A result of another type, or a lost member of a library's object, whatever was called."""
    if found and re.fullmatch(r"an? \w+", found.actual) and found.expected != MISSING:
        return f"gives {found.actual}"
    member = found and re.search(r"\.(?!value|other|calls|data)(\w+)$", found.label)
    return member[1] if member else ""


def _steps(query: BlameQuery, enter: Enter) -> list[_Step]:
    from torch._dynamo.symbolic_convert import InstructionTranslatorBase

    steps: list[_Step] = []
    translator: Any = InstructionTranslatorBase
    trace = translator.step

    def on_call(step: _Step, frame: FrameType, event: str, argument: Any) -> None:
        name = f"{frame.f_code.co_filename}:{frame.f_code.co_qualname}"
        if event == "call" and _HANDLER.search(name) and not _DISPATCHER.search(name):
            sys.setprofile(None)
            step.handler = blame_line(frame.f_code.co_filename, frame.f_lineno, _EVIDENCE)
            step.subject = _subject(frame.f_locals) or step.subject

    def traced(tx: Any) -> bool:
        at = tx.instructions[tx.instruction_pointer or 0]
        if tx.f_code.co_filename != FILE or at.opname in _BOOKKEEPING:
            return bool(trace(tx))
        steps.append(step := _Step(getattr(at.positions, "lineno", 0), at.opname))
        sys.setprofile(partial(on_call, step))
        try:
            return bool(trace(tx))
        except Exception as error:
            step.has_crashed = type(error).__name__ in query.outcome.detail
            raise
        finally:
            sys.setprofile(None)

    translator.step = traced
    query.run(enter)
    return steps


def _subject(given: Mapping[str, Any]) -> str:
    """From a handler's arguments. A library's function is inlined, so its operand counts too."""
    own = vars(given["self"]) if "self" in given else {}
    called = own.get("fn", own.get("value"))
    if isinstance(name := given.get("name"), str):
        return name if name not in ("value", "other") else ""
    if not (inspect.isroutine(called) or inspect.isclass(called)):
        return _OWN if "code" in own else ""
    if called.__module__ == MODULE:
        bases = [b for b in getattr(called, "__mro__", ()) if b.__module__ != MODULE]
        return f"subclass of {bases[0].__name__}" if bases else _OWN
    operands = given.get("args", ())[:1] if inspect.isfunction(called) else ()
    kinds = (type(each.realize()).__name__ for each in operands)
    return " of ".join([called.__name__, *kinds])
