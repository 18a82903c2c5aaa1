"""What lies around a program's ops, in a report's words."""

from __future__ import annotations

from corpus.printer import numbers, scenario
from corpus.printer.blocks import form_of
from corpus.printer.changes import CHANGES
from corpus.printer.sharing import SHARING
from corpus.printer.snippets import snippet
from corpus.program import GRADIENT, PYTHON, REJECTED, CallerStep, Program

_FEATURES = {
    **dict.fromkeys([*SHARING, scenario.WRITE], "aliases"),
    **dict.fromkeys([*CHANGES, scenario.RESTART, scenario.UNMARKED], "calls"),
    **dict.fromkeys([numbers.ARGUMENT, numbers.MEMBER], "calls"),
    "bad input": "errors",
}
_SENTENCES = {
    GRADIENT: "the backward pass",
    scenario.INCOMING: "an incoming gradient that is not all ones",
    scenario.UNMARKED: "sizes that change without being marked dynamic",
    numbers.ARGUMENT: "the number to be an argument",
    numbers.MEMBER: "the number to be a member of the model",
    "second call": "the first call to come again",
    "bad input": "an input that eager rejects",
}


def trait_of(act: CallerStep) -> str:
    return act.kind.replace("_", " ")


def _sentence(act: CallerStep) -> str:
    if act.kind.startswith(("other ", "new ")):
        return f"a later call ({act.kind})"
    return _SENTENCES.get(act.kind, f"the {act.kind}")


def surroundings_of(program: Program) -> dict[str, str]:
    """Each with the feature that it belongs to."""
    found = {_sentence(act): _FEATURES.get(act.kind, "gradients") for act in program.acts}
    for call in program.calls:
        blocks = (each for each in call.blocks if each.kind != REJECTED)
        found |= {f"the {block.kind} around it": form_of(block).feature for block in blocks}
        if call.namespace == PYTHON:
            feature = snippet(call.operator).feature
            is_random = "dropout" in call.operator
            found[f"the {call.operator.replace('_', ' ')}"] = "gradients" if is_random else feature
    return found
