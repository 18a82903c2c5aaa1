"""What must run before a campaign may say that it has reached the aimed code.

To test a condition is not to reach what it guards. So where the aimed code has an `if` or a loop,
a goal is to get into one that holds no other, or past one that only leaves.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence

from fuzz.aim.probes import Probe

Goal = tuple[int, ...]  # probes that must all be reached
_Gate = ast.If | ast.For | ast.While
_Exit = ast.Return | ast.Raise | ast.Continue | ast.Break


def goals(probes: Sequence[Probe], aimed: Collection[int]) -> list[Goal]:
    """Any one of them is enough."""
    numbers = {each.statement: at for at, each in enumerate(probes) if each.statement}

    def probed(block: Sequence[ast.stmt]) -> list[ast.stmt]:
        return [each for each in block if each in numbers]

    def is_aimed_gate(node: ast.AST) -> bool:
        return isinstance(node, _Gate) and numbers.get(node, -1) in aimed

    found: list[Goal] = []
    functions = {probes[each].function for each in aimed if each < len(probes)}
    for block in (probed(each) for function in functions for each in _blocks(function)):
        for at, gate in enumerate(block):
            if not (
                isinstance(gate, _Gate) and is_aimed_gate(gate) and (body := probed(gate.body))
            ):
                continue
            after = [each for each in block[at + 1 :] if numbers[each] in aimed]
            guarded = after if isinstance(gate, ast.If) and isinstance(body[-1], _Exit) else []
            inner = (node for each in (*body, *guarded) for node in ast.walk(each))
            does_work = not (guarded and _only_leaves(body))
            if not any(map(is_aimed_gate, inner)):
                needed = [*body[:does_work], *guarded[:1]]
                found.append(tuple(numbers[each] for each in needed))
            elif guarded and len(body) > 1 and not any(map(is_aimed_gate, body)):
                found.append((numbers[body[0]],))  # one of several cases, each with its own work
    passes = [(each,) for each in aimed if each >= len(probes)]
    return sorted([*found, *passes] if found else [(each,) for each in aimed])


def _blocks(function: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(function):
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list):
                yield block


def _only_leaves(body: Sequence[ast.stmt]) -> bool:
    value = body[0].value if isinstance(body[0], ast.Return) else None
    return len(body) == 1 and (value is None or isinstance(value, ast.Constant))
