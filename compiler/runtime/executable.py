"""A plan together with its machine code."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from compiler.codegen import jit
from compiler.codegen.module import Module
from compiler.codegen.reuse import machine_code
from compiler.errors import InternalError, ShapeError
from compiler.ir import sizes
from compiler.ir.dtypes import U8
from compiler.ir.graph import STORED
from compiler.ir.sizes import Atom, Size, evaluate
from compiler.ir.value import Value
from compiler.kernels.kernel import Kernel
from compiler.kernels.plan import WORK_PER_THREAD, Launch, Plan, Schedule
from compiler.options import Options
from compiler.runtime.tensors import Guarded, allocate
from compiler.runtime.threads import run_in_parallel

_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
# An empty tensor has no address of its own. A clamped index into one leads here.
_NOWHERE = ctypes.create_string_buffer(64)
# A multiple of every lane count, for threads that share a vectorised loop.
_VECTOR_GRAIN = 64


@dataclass(frozen=True, eq=False)
class _Call:
    launch: Launch
    address: int
    function: Any
    grain: int


@dataclass
class Workspace:
    """The memory of temporaries, and what holds for as long as calls have the same sizes."""

    memory: dict[int, torch.Tensor] = field(default_factory=dict)
    symbols: dict[Atom, int] = field(default_factory=dict)
    addresses: dict[Value, int] = field(default_factory=dict)
    # For each call: its points, tasks and work, and the sizes that it is passed.
    extents: dict[_Call, tuple[int, ...]] = field(default_factory=dict)


class _Frame:
    """The memory and the sizes of one run."""

    def __init__(
        self, schedule: Schedule, symbols: dict[Atom, int], workspace: Workspace, checked: bool
    ) -> None:
        self.slots, self.symbols, self.workspace = schedule.slots, symbols, workspace
        self.checked = checked
        self.addresses = dict(workspace.addresses)
        self.results: dict[Value, torch.Tensor] = {}
        self.guarded: dict[Value, Guarded] = {}
        self.drawn: list[torch.Tensor] = []

    def give(self, value: Value, tensor: torch.Tensor) -> int:
        self.addresses[value] = address = tensor.data_ptr() or ctypes.addressof(_NOWHERE)
        return address

    def shape(self, value: Value) -> list[int]:
        return [n if type(n) is int else evaluate(n, self.symbols) for n in value.shape]

    def allocate(self, value: Value) -> int:
        shape = self.shape(value)
        if self.checked:
            self.guarded[value] = buffer = Guarded(math.prod(shape), value.dtype)
            self.addresses[value] = buffer.address
            return buffer.address
        slot = self.slots.get(value)
        if slot is None:
            self.results[value] = allocate(shape, value.dtype)
            return self.give(value, self.results[value])
        needed, workspace = math.prod(shape) * value.dtype.bytes, self.workspace
        if slot not in workspace.memory or workspace.memory[slot].numel() < needed:
            workspace.memory[slot] = allocate([needed], U8)
            workspace.addresses.clear()
        workspace.addresses[value] = address = self.give(value, workspace.memory[slot])
        return address

    def extents(self, call: _Call) -> tuple[int, ...]:
        launch = call.launch
        wanted = launch.points, launch.tasks, launch.work, *launch.sizes
        self.workspace.extents[call] = found = tuple(evaluate(n, self.symbols) for n in wanted)
        return found

    def result(self, value: Value) -> torch.Tensor:
        if value in self.results:
            return self.results[value]
        tensor = allocate(self.shape(value), value.dtype)
        if value in self.guarded:
            ctypes.memmove(tensor.data_ptr(), self.guarded[value].address, tensor.nbytes)
        return tensor


class Executable:
    def __init__(
        self, plan: Plan, module: Module, requirements: Sequence[tuple[Size, str]], options: Options
    ) -> None:
        self._plan, self._options, self._requirements = plan, options, requirements
        codes = machine_code(module, options.machine, options.opt_level)
        self._code = dict(zip(plan.kernels, codes, strict=True))
        self._steps = self._link(plan.main)
        read = (
            v for s in plan.main.steps for v in (s.buffers if isinstance(s, Launch) else s.operands)
        )
        self._stored = [value for value in dict.fromkeys(read) if value.op in STORED - {"random"}]
        # Calls that overlap in time each take a workspace. They are kept to spare page faults.
        self._idle_workspaces: list[Workspace] = []
        self._folded = self._run_setup()

    def _link(self, schedule: Schedule) -> list[_Call | Value]:
        steps: list[_Call | Value] = []
        for step in schedule.steps:
            if isinstance(step, Value):
                steps.append(step)
                continue
            kernel, grain = step.kernel, 1
            if isinstance(kernel, Kernel):
                address = self._code[kernel].address
                if len(kernel.loops) == 1 and not kernel.product:
                    grain = _VECTOR_GRAIN
            else:
                address = jit.support_library()[kernel]
            steps.append(_Call(step, address, _KERNEL(address), grain))
        return steps

    def _run_setup(self) -> dict[Value, torch.Tensor]:
        setup = self._plan.setup
        frame = _Frame(setup, {}, Workspace(), self._options.checked)
        for step in setup.steps:
            for value in step.buffers if isinstance(step, Launch) else ():
                if value.op in STORED:
                    frame.give(value, value.attr.source)
        self._run_steps(self._link(setup), frame)
        return {value: frame.result(value) for value in setup.results}

    def run(self, inputs: Sequence[Any], symbols: dict[Atom, int]) -> list[torch.Tensor]:
        """`symbols` holds the inputs' sizes, and gains the data-dependent ones."""
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            workspace = Workspace()
        # A run that met a data-dependent size has left more symbols than any run starts with.
        if workspace.symbols != symbols:
            workspace = Workspace(workspace.memory)
        frame = _Frame(self._plan.main, symbols, workspace, self._options.checked)
        for value in self._stored:
            source = value.attr.source
            frame.give(value, inputs[source] if value.op == "input" else source)
        for value, tensor in self._folded.items():
            frame.give(value, tensor)
        try:
            self._run_steps(self._steps, frame)
        finally:
            workspace.symbols = dict(symbols)
            self._idle_workspaces.append(workspace)
        return [frame.result(value) for value in self._plan.main.results]

    def _run_steps(self, steps: Sequence[_Call | Value], frame: _Frame) -> None:
        addresses, extents = frame.addresses, frame.workspace.extents
        most_threads = self._options.threads or torch.get_num_threads()
        for step in steps:
            if isinstance(step, Value):
                self._run_effect(step, frame)
                continue
            launch = step.launch
            words = [addresses.get(value) or frame.allocate(value) for value in launch.buffers]
            points, tasks, work, *passed = extents.get(step) or frame.extents(step)
            if points == 0:
                continue
            words += passed
            args = (ctypes.c_int64 * (len(words) + 1))(*words)
            threads = min(most_threads, work // WORK_PER_THREAD)
            if threads > 1 and tasks > step.grain:
                run_in_parallel(step.address, ctypes.addressof(args), tasks, step.grain, threads)
            else:
                step.function(args, 0, tasks)
            if args[-1]:
                raise InternalError(
                    f"generated code reached outside {launch.buffers[args[-1] - 1]}"
                )
        for buffer in frame.guarded.values():
            buffer.verify()

    def _run_effect(self, effect: Value, frame: _Frame) -> None:
        if effect.op == "random":
            method, arguments = effect.attr.source
            frame.drawn.append(allocate(frame.shape(effect), effect.dtype))
            frame.give(effect, getattr(frame.drawn[-1], method)(*arguments))
            return
        address = frame.addresses[effect.operands[0]]
        if effect.op == "check":
            if ctypes.c_uint8.from_address(address).value:
                error, message = effect.attr
                raise error(message)
            return
        frame.symbols[effect.attr] = size = ctypes.c_int64.from_address(address).value
        if effect.attr.low is not None and size < effect.attr.low:
            raise ShapeError(f"a data-dependent size is {size}")
        for flag, message in self._requirements:
            leaves = sizes.leaves_of(flag)
            if leaves <= frame.symbols.keys() and not evaluate(flag, frame.symbols):
                raise ShapeError(message)
