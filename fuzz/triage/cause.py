"""Which bug a reduced program shows, from its symptom, its calls and the code that is blamed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from corpus.aten.tape import Tape
from corpus.printer import scenario
from corpus.printer.changes import SAME_CALL
from corpus.printer.sharing import SHARING
from corpus.program import GRADIENT, Call, Program, schema
from corpus.program.eager import evaluate, execute
from corpus.program.facts import plain_name
from fuzz.findings.details import Cause, Identity
from fuzz.findings.grouping import DATA_TRAITS
from fuzz.oracle.layout import EARLIER
from fuzz.oracle.verdict import WRONG_DTYPE
from fuzz.targets import export
from fuzz.targets.target import Code, Component
from fuzz.triage.blame.query import Location
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.site import Site
from fuzz.triage.title import title_of
from fuzz.triage.traits import conditions, sites, trigger_of

# Traits that code for a whole family of ops deals with. A bug that needs one is one bug for all.
_SHARED = frozenset(["mixed", "float scalar", "half", "float64", "empty", "0-dim", "alpha"])
_SHARING = {*SHARING, "other aliasing"}
_COPIES = ("clone", "_to_copy", "_unsafe_view")


def identity_of(
    it: FailingProgram, component: Component | None = None, location: Location | None = None
) -> Identity:
    found, signature = sites(it.program), it.outcome.signature
    is_crash = signature.kind == "crash"
    cause = Cause(
        _error(it) if is_crash else str(signature),
        location.place if location else "",
        bool(location and location.decisive),
        tuple(sorted({_name(site) for site in found})),
        tuple(sorted(conditions(found))),
        bool(component and component.project) or it.spec.target is export.TARGET,
        () if it.spec.target.is_reference else inner_ops(it.program),  # eager may be what dies
        location.lines if location else (),
        _around(it.program),
        bool(location and location.whole),
        location.rules if location else (),
    )
    snippets = _snippets(found) - {"graph break"}
    if is_crash and snippets and component and it.finished and component.code is Code.OTHER:
        # Python that misleads a tracer makes any later op raise, each in words of its own.
        cause = replace(cause, place="", decisive=False, whole=False)
        key = f"crash|{component.name} after {'+'.join(sorted(snippets))}"
    elif cause.decisive:
        key = f"{signature.symptom} at {cause.place}"
    elif cause.place and not signature.is_habit:
        ops = "" if set(cause.conditions) - DATA_TRAITS - {GRADIENT} else "+".join(cause.ops)
        particulars = () if is_crash else (ops, ",".join(cause.conditions))
        key = "|".join((cause.symptom, f"at {cause.place}", *particulars))
    else:
        key = plain_key(it)
    title, spec = title_of(it.outcome, found), str(it.spec.shortened())
    nonfinite = any("nonfinite" in site.traits for site in found)
    return Identity(
        key, trigger_of(found), signature, it.outcome.verdict, spec, title, nonfinite, cause
    )


def plain_key(it: FailingProgram) -> str:
    """The key where no code is blamed."""
    found, signature = sites(it.program), it.outcome.signature
    if signature.kind == "crash":
        return "|".join((_error(it), *sorted(_snippets(found))))
    if signature.is_habit:
        return str(signature)
    if _returns_a_constant(it):
        return f"{signature}|a folded constant"
    traits = conditions(found)
    is_shared = signature == WRONG_DTYPE or bool(traits & _SHARED)
    by_family = len(found) == 1 and is_shared and "nonfinite" not in traits
    names = sorted({_family(site) if by_family else _name(site) for site in found})
    return "|".join((str(signature), "+".join(names), ",".join(sorted(traits))))


def _returns_a_constant(it: FailingProgram) -> bool:
    """Whether two calls share the memory of a result that no argument has a part in."""
    difference, given = it.outcome.difference, {each.name for each in it.program.arguments}
    is_shared = difference is not None and EARLIER in difference.other[:1]
    return is_shared and given.isdisjoint(r.name for c in it.program.ops for r in c.refs())


def inner_ops(program: Program) -> tuple[str, ...]:
    """What composite ops come down to in eager: `addmm` for `linear`, `flip` for `rot90`."""
    found: set[str] = set()

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with Tape() as tape:
            result = execute(call, args, kwargs)
        parts = tape.program([]).ops
        moves = [each for each in parts if schema.aliased(each) and not schema.written(each)]
        work = [each for each in parts if each not in moves and each.operator not in _COPIES]
        found.update(plain_name(each.operator) for each in work or parts)
        return result

    if not program.is_onnx and all(call.namespace == "aten" for call in program.ops):
        evaluate(program, 0, step)
    return tuple(sorted(found))


def _around(program: Program) -> tuple[str, ...]:
    """A backward pass is too common to count. What only makes a fault show counts if alone."""
    blocks = {f"in {block.kind}" for call in program.calls for block in call.blocks}
    needed = blocks | {act.kind for act in program.acts} - {GRADIENT, scenario.INCOMING}
    if not needed.isdisjoint(_SHARING):  # each way to share memory meets the same code
        needed = needed - _SHARING | {"shared inputs"}
    return tuple(sorted(needed - {scenario.WRITE, SAME_CALL} or needed))


def _error(it: FailingProgram) -> str:
    signature = it.outcome.signature
    return "|".join(("crash", signature.cause, signature.function, signature.words))


def _snippets(found: Sequence[Site]) -> set[str]:
    return {site.operator for site in found if site.is_python}


def _name(site: Site) -> str:
    return site.facts.same_as or re.sub(r"[123]d(?=$|_)", "Nd", site.operator)


def _family(site: Site) -> str:
    return site.facts.family or ("unary" if site.kind == "unary" else _name(site))
