"""A program as a live module that runs the printed `forward`."""

from __future__ import annotations

import linecache
import math
import sys
import weakref
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from corpus.case import Case, case_in
from corpus.device import CPU, placed, source_for
from corpus.printer.forward import print_forward
from corpus.printer.script import print_case
from corpus.program import Program
from corpus.program.edit import written_inputs
from corpus.tensors import copy_tensor

# Dynamo imports a function's module by name and remembers it, so all models share this one.
_home = sys.modules["opsift_printed"] = ModuleType("opsift_printed")
vars(_home).update(torch=torch, F=torch.nn.functional, math=math)
_serial = count()
_files: deque[str] = deque()  # the modules of the last few scenarios, which have globals too
_MOST_FILES = 16


def to_case(program: Program, device: str = CPU) -> Case:
    """The case that `print_case` describes, holding the program's own tensors, or copies."""
    if not program.is_flat:
        return _with_its_scenario(program, device)
    program = program if device == CPU else _moved(program, device)
    forward = print_forward(program)
    module = _define(["class Model(torch.nn.Module):", *forward.lines], device)()
    weights = [each for each in program.inputs if each.role != "input"]
    written = written_inputs(program) if weights else set()
    for each in weights:
        name = forward.names[each.name]
        value = copy_tensor(each.value()) if each.name in written else each.value()
        if each.role == "parameter":
            module.register_parameter(name, torch.nn.Parameter(value, value.is_floating_point()))
        else:
            module.register_buffer(name, value)
    arguments = program.arguments
    bindings = range(program.bindings if program.is_dynamic else 1)
    inputs = tuple(tuple(each.value(at) for each in arguments) for at in bindings)
    return Case(module.eval(), inputs, dynamic_shapes(program), device=device)


def _moved(program: Program, device: str) -> Program:
    with placed(device):
        move = partial(copy_tensor, device=torch.get_default_device())
        inputs = [replace(each, values=tuple(map(move, each.values))) for each in program.inputs]
    return replace(program, inputs=tuple(inputs))


def _with_its_scenario(program: Program, device: str) -> Case:
    """The whole case file is run, with its tensors handed in and not spelled out."""
    tensors: list[torch.Tensor] = []

    def show(tensor: torch.Tensor) -> str:
        tensors.append(tensor)
        return f"held({len(tensors) - 1})"

    source, name = print_case(program, show=show).source, f"opsift_case_{next(_serial)}"
    source = source_for(device, source)
    with placed(device):
        where = None if device == CPU else torch.get_default_device()
    file = sys.modules[name] = ModuleType(name)
    vars(file)["held"] = lambda at: copy_tensor(tensors[at], device=where)
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    _files.append(name)
    while len(_files) > _MOST_FILES:
        linecache.cache.pop(_files[0], None)
        del sys.modules[_files.popleft()]
    exec(compile(source, name, "exec", dont_inherit=True), vars(file))
    return case_in(file, Path(name), source, device)


def dynamic_shapes(program: Program) -> tuple[dict[int, Any] | None, ...] | None:
    """The program's dynamic dims as `torch.export.export` takes them."""
    dims = [dict.fromkeys(each.dynamic, torch.export.Dim.DYNAMIC) for each in program.arguments]
    return tuple(each or None for each in dims) if program.is_dynamic else None


def _define(lines: list[str], device: str) -> type[torch.nn.Module]:
    filename = f"<opsift case {next(_serial)}>"
    lines = [source_for(device, line) + "\n" for line in lines]
    source = "".join(lines)
    defined: dict[str, Any] = {}
    exec(compile(source, filename, "exec", dont_inherit=True), vars(_home), defined)
    # Tracebacks and tracers read the source from here, for as long as the code lives.
    linecache.cache[filename] = (len(source), None, lines, filename)
    code = defined["Model"].forward.__code__
    weakref.finalize(code, linecache.cache.pop, filename, None).atexit = False
    return defined["Model"]
