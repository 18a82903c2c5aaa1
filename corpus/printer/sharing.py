"""The lines that make a program's inputs share memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from corpus.printer.syntax import sequence
from corpus.program import CallerStep, Input, Program

SAME, VIEW = "same tensor", "view of an input"
OVERLAP, APART = "overlapping inputs", "inputs in one buffer"
SHARING = (SAME, VIEW, OVERLAP, APART)


def sharing(program: Program) -> Iterator[tuple[CallerStep, Input, Input]]:
    """The acts that fit, each with its two inputs. An input takes part in one at most."""
    free = {each.name: each for each in program.inputs}
    for act in program.acts:
        if act.kind in SHARING and act.on != act.other and {act.on, act.other} <= free.keys():
            first, second = free[act.on], free[act.other]
            alike = (first.role, first.value().dtype) == (second.role, second.value().dtype)
            pairs = [(first.value(at), second.value(at)) for at in range(program.bindings)]
            if act.kind == SAME:
                fits = all(a.shape == b.shape for a, b in pairs)
            else:
                fits = first.role == "input" and all(a.numel() and b.numel() for a, b in pairs)
            if act.kind == VIEW:
                fits = fits and all(a.is_contiguous() and a.numel() >= b.numel() for a, b in pairs)
            if alike and fits:
                yield act, free.pop(act.on), free.pop(act.other)


def sharing_lines(
    act: CallerStep, first: Input, second: Input, names: Mapping[str, str], binding: int
) -> list[str]:
    x, y, a, b = names[first.name], names[second.name], first.value(binding), second.value(binding)

    def part(memory: str, start: int, shape: tuple[int, ...], count: int) -> str:
        view = "" if len(shape) == 1 else f".view({sequence(shape)})"
        return f"{memory}[{start or ''}:{start + count}]{view}"

    if act.kind == SAME:
        return [f"{y} = {x}"]
    if act.kind == VIEW:
        memory = x if a.dim() == 1 else f"{x}.view(-1)"
        return [f"{y} = {part(memory, a.numel() - b.numel(), b.shape, b.numel())}"]
    start = a.numel() if act.kind == APART else a.numel() // 2
    return [
        f"memory = torch.cat([{x}.flatten(), {y}.flatten()])",
        f"{x} = {part('memory', 0, a.shape, a.numel())}",
        f"{y} = {part('memory', start, b.shape, b.numel())}",
    ]
