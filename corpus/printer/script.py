"""A program as a complete case file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import torch

from corpus.printer.forward import print_forward
from corpus.printer.numbers import ARGUMENT, MEMBER, named_numbers
from corpus.printer.scenario import UNMARKED, print_scenario, trained
from corpus.printer.sharing import SAME, VIEW, sharing, sharing_lines
from corpus.printer.snippets import snippet
from corpus.printer.syntax import WIDTH, number, sequence, wrap
from corpus.printer.values import DATA_MARKER, DataFile, print_tensor
from corpus.program import PYTHON, QUANTISED, QUANTISED_MODULE, Input, Printed, Program
from corpus.program.edit import written_inputs
from corpus.quoting import docstring, string

_LOADER = """\
def load(start, size, dtype):
    with open(Path(__file__).with_name({name}), "rb") as file:
        assert file.read({length}) == b"{marker}", "not this script's data file"
        file.seek(start)
        return torch.frombuffer(bytearray(file.read(size)), dtype=dtype)"""
_MODULES = ("collections", "contextlib", "copy", "dataclasses", "functools", "itertools", "math")
Show = Callable[[torch.Tensor], str]


def print_case(
    program: Program,
    *,
    doc: str | None = None,
    data_name: str | None = None,
    only: str | None = None,
    show: Show | None = None,
) -> Printed:
    """With `data_name`, large irregular tensors go to a file of that name beside the script.

    `only` names the one observation that a scenario is to give.
    """
    data = None if data_name is None else DataFile()
    reads_gaps = any("as_strided" in call.op for call in program.calls)
    show = show or partial(print_tensor, data=data, keep_gaps=reads_gaps)
    forward = print_forward(program)
    snippets = [snippet(call.operator) for call in program.calls if call.namespace == PYTHON]

    model = ["class Model(torch.nn.Module):"]
    if members := [*_members(program, forward.names, show), *(each.members for each in snippets)]:
        lines = [each for member in dict.fromkeys(members) if member for each in wrap(member, 8)]
        model += (
            ["    def __init__(self):", "        super().__init__()", *lines, ""] if lines else []
        )
    blocks = [*dict.fromkeys(each.defines for each in snippets if each.defines)]
    blocks.append("\n".join([*model, *forward.lines]))
    code = "\n".join([*blocks[:-1], *forward.lines, *(each.members for each in snippets)])
    blocks += _input_blocks(program, forward.names, show)
    if not program.is_flat:
        blocks += ["training = True"] if program.trains else []
        blocks += print_scenario(program, forward.names, only)

    head = [] if doc is None else [docstring(doc), ""]
    head += [f"import {each}" for each in _MODULES if re.search(rf"(?<![\w.]){each}\.", code)]
    contents = data.contents() if data else None
    if contents is not None and data_name is not None:
        head += ["from pathlib import Path", ""]
        marker = DATA_MARKER.decode()
        blocks.insert(0, _LOADER.format(name=string(data_name), length=len(marker), marker=marker))
    head += (["import numpy"] if "numpy.abs" in code else []) + ["import torch"]
    head += [f"import {QUANTISED_MODULE}"] if QUANTISED in code else []
    head += ["import torch.nn.functional as F"] if "F." in code else []
    head += ["import torch.utils.checkpoint"] if "utils.checkpoint" in code else []
    return Printed("\n\n\n".join(["\n".join(head), *blocks]) + "\n", contents)


def _members(program: Program, names: Mapping[str, str], show: Show) -> Iterator[str]:
    tied = {second.name: first for _, first, second in sharing(program) if first.role != "input"}
    learning, weights = trained(program), [e for e in program.inputs if e.role != "input"]
    for each in sorted(weights, key=lambda each: each.name in tied):
        name, other = names[each.name], tied.get(each.name)
        value = f"self.{names[other.name]}" if other else show(each.value())
        learns = each in learning if program.trains else each.value().is_floating_point()
        if each.role != "parameter":
            yield f'self.register_buffer("{name}", {value})'
        elif other:
            yield f"self.{name} = {value}"
        else:
            frozen = ", requires_grad=False" if not learns else ""
            yield f"self.{name} = torch.nn.Parameter({value}{frozen})"
    if member := named_numbers(program).get(MEMBER):
        yield f"self.number = {number(member.value)}"


def _input_blocks(program: Program, names: Mapping[str, str], show: Show) -> list[str]:
    shown: dict[int, str] = {}  # an input that serves every binding is stored once
    shared = [each for each in sharing(program) if each[1].role == "input"]
    named = {each.name: each for _, *pair in shared for each in pair}
    replaced = {second.name for act, _, second in shared if act.kind in (SAME, VIEW)}
    leaves = {each.name for each in trained(program)}
    leaves -= written_inputs(program) if leaves else set()
    numbers = [number(n.value) for kind, n in named_numbers(program).items() if kind == ARGUMENT]

    def text(each: Input, at: int) -> str:
        if id(value := each.value(at)) not in shown:
            shown[id(value)] = show(value)
        return shown[id(value)]

    def binding(at: int) -> list[str]:
        return [
            (names[each.name] if each.name in named else text(each, at))
            + (".requires_grad_()" if each.name in leaves else "")
            for each in program.arguments
        ] + numbers

    def getter(name: str, at: int) -> str:
        lines = [f"{names[n]} = {text(each, at)}" for n, each in named.items() if n not in replaced]
        lines += [line for each in shared for line in sharing_lines(*each, names, at)]
        return _returning(name, binding(at), [each for line in lines for each in wrap(line, 4)])

    blocks = [getter("get_inputs", 0)]
    if program.is_dynamic and all(act.kind != UNMARKED for act in program.acts):
        dims = [
            "{" + ", ".join(f"{int(dim)}: torch.export.Dim.DYNAMIC" for dim in each.dynamic) + "}"
            if each.dynamic
            else "None"
            for each in program.arguments
        ]
        dims += ["None"] * len(numbers)
        blocks.append("\n".join(wrap(f"dynamic_shapes = {sequence(dims)}", 0)))
    if program.bindings > 1 and (program.is_dynamic or not program.is_flat):
        blocks.append(getter("get_other_inputs", 1))
        if more := [f"[{', '.join(binding(at))}]" for at in range(2, program.bindings)]:
            blocks += [_returning("get_more_inputs", more)] if program.is_flat else []
    return blocks


def _returning(name: str, items: list[str], before: Sequence[str] = ()) -> str:
    lines = [f"    return [{', '.join(items)}]"]
    if len(lines[0]) > WIDTH:
        lines = ["    return [", *(each for item in items for each in wrap(f"{item},", 8)), "    ]"]
    return "\n".join([f"def {name}():", *before, *lines])
