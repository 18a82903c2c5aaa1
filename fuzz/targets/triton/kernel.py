"""One kernel of Inductor's: compiled for a GPU, and then interpreted in place of each launch."""

import copy
import linecache
import math
import re
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.interpreter import TensorHandle, _get_np_dtype

from fuzz.targets.target import NotCompiledError
from fuzz.targets.triton.builder import DeviceAssertError
from fuzz.targets.triton.grid import DeadlockError, run_grid
from fuzz.targets.triton.language import BUILDER
from fuzz.targets.triton.memory import IllegalAccessError, Memory

_STEPS = 8  # blocks times turns of their loop, beyond which interpreting is slow and shows no more
AT_LINE = "in the kernel's line: "


class RejectedKernelError(RuntimeError):
    pass


@dataclass(frozen=True)
class Launching:
    blocks: str
    order: str
    around: Callable[[], AbstractContextManager[object]]  # each launch


def _with_blocks(tuner: Any, blocks: str) -> Any:
    """A configuration that Inductor's search for the fastest could come to."""
    config, search, hints = copy.deepcopy(tuner.configs[0]), tuner.coordesc_tuner, tuner.size_hints
    if not (hints and tuner._should_coordesc_tune):
        return config
    sizes = config.kwargs
    names = [name for name in search.tunable_fields if name in sizes and "BLOCK" in name]

    def steps() -> float:
        spans = {name: hints.get(name.partition("BLOCK")[0].lower(), 1) for name in names}
        return math.prod(max(1, span / sizes[name]) for name, span in spans.items())

    def move(name: str, factor: float) -> bool:
        old, new = sizes[name], int(sizes[name] * factor)
        sizes[name] = new
        is_legal = new in search.get_neighbour_values(name, old) and search.is_valid_config(config)
        if not is_legal or math.prod(sizes[each] for each in names) > max(
            4096, math.prod(tuner.configs[0].kwargs[each] for each in names)
        ):
            sizes[name] = old
        return sizes[name] == new

    def spread(factor: float, wanted: Callable[[], bool]) -> None:
        while [name for name in names[::-1] if wanted() and move(name, factor)]:
            pass

    if blocks == "small":
        spread(0.5, lambda: steps() < _STEPS)
    spread(2, lambda: blocks == "large" or steps() > (_STEPS if blocks == "small" else 4 * _STEPS))
    return config


class Kernel:
    """In place of `tuner`, the object with which Inductor would launch the kernel."""

    def __init__(self, tuner: Any, launching: Launching) -> None:
        self.tuner, self.launching = tuner, launching
        self.config = _with_blocks(tuner, launching.blocks)
        self.meta = meta = tuner._create_compile_meta(self.config)
        source = ASTSource(tuner.fn, meta["signature"], meta["constants"], meta["configs"][0])
        options = tuner._create_compile_options(self.config, meta)
        try:
            with triton.knobs.compilation.scope():
                triton.knobs.compilation.store_binary_only = True
                triton.compile(source, GPUTarget("cuda", meta["cc"], 32), options)
        except Exception as error:
            raise RejectedKernelError(self._rejection(error)) from None

    def _rejection(self, error: BaseException) -> str:
        node, lines = getattr(error, "node", None), self.tuner.fn.src.splitlines()
        while error.__cause__:
            error = error.__cause__
        reason = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
        reason = re.sub(r"""^(\w+)\((['"])(.*)\2\)$""", r"\1: \3", reason)
        line = f"{AT_LINE}{lines[node.lineno - 1].strip()}\n" if node else ""
        return f"Triton rejects a kernel: {reason}\n{line}\n{self.tuner.fn.src}"

    def _argument(self, name: str, value: Any) -> Any:
        kind = tl.str_to_ty(self.meta["signature"][name], None)
        if kind.is_ptr():
            value = BUILDER.memory.add(name, value)
        return tl.tensor(TensorHandle(np.array([value]).astype(_get_np_dtype(kind)), kind), kind)

    def run(self, *values: Any, stream: object = None) -> None:
        function = self.tuner.fn
        values, grid = self.tuner._interpret_args_grid(values, self.config)
        names = [each.name for each in function.params if not each.is_constexpr]
        given, BUILDER.memory = dict(self.meta["constants"]), Memory()
        for name, value in zip(names, values, strict=True):
            if name not in given:
                given[name] = self._argument(name, value)
        given = {name: given[name] for name in function.arg_names}
        waits = "x_grid_barrier" in function.src or "lookback" in function.src
        with (
            self.launching.around(),
            torch._C._DisableTorchDispatch(),
            torch._C.DisableTorchFunction(),
        ):
            try:
                run_grid(lambda: function(**given), grid, self.launching.order, waits)
            except (IllegalAccessError, DeviceAssertError, DeadlockError) as error:
                file = function.fn.__code__.co_filename
                line = next(
                    n
                    for f, n in traceback.walk_tb(error.__traceback__)
                    if f.f_code.co_filename == file
                )
                text = f"{AT_LINE}{linecache.getline(file, line).strip()}"
                raise type(error)(f"{error}\n{text}\n\n{function.src}") from None
            except Exception as error:  # the compiler has taken this kernel
                raise NotCompiledError(f"a limit of Triton's interpreter: {error!r}") from error
