"""A whole module as a callable that trains."""

import types
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import fx

from compiler.errors import UnsupportedError
from compiler.frontend import torch_internals
from compiler.options import Options
from compiler.training.step import Step

# Dynamo traces again for new static sizes, modes and layouts, and raises beyond this many.
_MOST_TRACES = 64


class _Compiled(Exception):
    """Ends the call on the examples before it runs, draws or writes anything."""


class TrainableModule:
    def __init__(
        self,
        module: Callable[..., Any],
        examples: Sequence[Any],
        dynamic: Sequence[Collection[int]],
        options: Options,
    ) -> None:
        def call(*inputs: Any) -> Any:
            return module(*inputs)

        self._dynamic, self._options, self._runs = dynamic, options, False
        # Dynamo keeps its traces with the code object, so each module gets one of its own.
        own = types.FunctionType(call.__code__.replace(), globals(), closure=call.__closure__)
        self._traced = torch.compile(  # type: ignore[call-overload]  # Its stubs lack the limit.
            own, backend=self._backend, fullgraph=True, dynamic=False, recompile_limit=_MOST_TRACES
        )
        try:
            with torch.enable_grad():
                self(*examples)
        except _Compiled:
            pass
        self._runs = True

    def _backend(self, module: fx.GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
        step = Step(module, examples, self._options)

        def run(*inputs: Any) -> Any:
            if not self._runs:
                step.prepare()
                raise _Compiled
            return step(*inputs)

        return run

    def __call__(self, *inputs: Any) -> Any:
        try:
            with torch_internals.marked_dynamic(inputs, self._dynamic):
                return self._traced(*inputs)
        except torch_internals.untraceable_errors() as error:
            raise UnsupportedError(f"the module is not one graph: {error}") from error
