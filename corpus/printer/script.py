"""A program as a complete case file."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch

from corpus.printer.forward import print_forward
from corpus.printer.syntax import WIDTH, sequence, wrap
from corpus.printer.values import DATA_MARKER, DataFile, print_tensor
from corpus.program import Input, Printed, Program
from corpus.quoting import docstring, string

_LOADER = """\
def load(start, size, dtype):
    with open(Path(__file__).with_name({name}), "rb") as file:
        assert file.read({length}) == b"{marker}", "not this script's data file"
        file.seek(start)
        return torch.frombuffer(bytearray(file.read(size)), dtype=dtype)"""


def print_case(
    program: Program, *, doc: str | None = None, data_name: str | None = None
) -> Printed:
    """With `data_name`, large irregular tensors go to a file of that name beside the script."""
    data = None if data_name is None else DataFile()
    reads_gaps = any("as_strided" in call.op for call in program.calls)
    show = partial(print_tensor, data=data, keep_gaps=reads_gaps)
    forward = print_forward(program)

    model = ["class Model(torch.nn.Module):"]
    if weights := [each for each in program.inputs if each.role != "input"]:
        model += ["    def __init__(self):", "        super().__init__()"]
        for each in weights:
            model += wrap(_weight(each, forward.names[each.name], show(each.value())), 8)
        model.append("")
    blocks = ["\n".join([*model, *forward.lines]), *_input_blocks(program, show)]

    head = [] if doc is None else [docstring(doc), ""]
    head += ["import math"] if any("math." in line for line in forward.lines) else []
    contents = data.contents() if data else None
    if contents is not None and data_name is not None:
        head += ["from pathlib import Path", ""]
        marker = DATA_MARKER.decode()
        blocks.insert(0, _LOADER.format(name=string(data_name), length=len(marker), marker=marker))
    head.append("import torch")
    if any("F." in line for line in forward.lines):
        head.append("import torch.nn.functional as F")
    return Printed("\n\n\n".join(["\n".join(head), *blocks]) + "\n", contents)


def _weight(weight: Input, name: str, value: str) -> str:
    if weight.role != "parameter":
        return f'self.register_buffer("{name}", {value})'
    frozen = "" if weight.value().is_floating_point() else ", requires_grad=False"
    return f"self.{name} = torch.nn.Parameter({value}{frozen})"


def _input_blocks(program: Program, show: Callable[[torch.Tensor], str]) -> list[str]:
    shown: dict[int, str] = {}  # an input that serves every binding is stored once

    def binding(at: int) -> list[str]:
        values = [each.value(at) for each in program.arguments]
        shown.update({id(value): show(value) for value in values if id(value) not in shown})
        return [shown[id(value)] for value in values]

    blocks = [_returning("get_inputs", binding(0))]
    if program.is_dynamic:
        dims = [
            "{" + ", ".join(f"{int(dim)}: torch.export.Dim.DYNAMIC" for dim in each.dynamic) + "}"
            if each.dynamic
            else "None"
            for each in program.arguments
        ]
        blocks.append("\n".join(wrap(f"dynamic_shapes = {sequence(dims)}", 0)))
        if program.bindings > 1:
            blocks.append(_returning("get_other_inputs", binding(1)))
        if more := [f"[{', '.join(binding(at))}]" for at in range(2, program.bindings)]:
            blocks.append(_returning("get_more_inputs", more))
    return blocks


def _returning(name: str, items: list[str]) -> str:
    line = f"    return [{', '.join(items)}]"
    if len(line) <= WIDTH:
        return f"def {name}():\n{line}"
    lines = [each for item in items for each in wrap(f"{item},", 8)]
    return "\n".join([f"def {name}():", "    return [", *lines, "    ]"])
