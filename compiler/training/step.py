"""A graph from Dynamo as a differentiable function, with native code in both directions."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from compiler.frontend import torch_internals
from compiler.options import Options
from compiler.training.decompositions import decompositions
from compiler.training.native import NativeGraph
from compiler.training.unused import without_gradients


class _Backward:
    """The backward graph, compiled once for each set of outputs that get no gradient."""

    def __init__(self, forward: fx.GraphModule, backward: fx.GraphModule, options: Options) -> None:
        self._module, self._options = backward, options
        self.gradients = torch_internals.gradient_inputs(forward, backward)
        self.whole = NativeGraph(backward, options)
        self._by_absent = {frozenset[str](): self.whole}
        self._next_call = threading.local()

    def expect(self, grads: Sequence[torch.Tensor | None]) -> None:
        """Autograd calls this just before the backward, while absent gradients are still None."""
        self._next_call.absent = [name for name, at in self.gradients.items() if grads[at] is None]

    def __call__(self, *inputs: Any) -> Any:
        absent = frozenset(vars(self._next_call).pop("absent", ()))
        if absent not in self._by_absent:
            module = without_gradients(self._module, self.gradients.keys() - absent, absent)
            self._by_absent[absent] = NativeGraph(module, self._options)
        return self._by_absent[absent](*inputs)


class Step:
    def __init__(self, module: fx.GraphModule, examples: Sequence[Any], options: Options) -> None:
        self._options = options
        self._backward: _Backward | None = None
        self._run = torch_internals.through_autograd(
            module, examples, decompositions(), self._compile
        )

    def _compile(
        self, forward: fx.GraphModule, backward: fx.GraphModule | None
    ) -> tuple[Callable[..., Any], Callable[..., Any] | None]:
        self._forward = NativeGraph(forward, self._options)
        if backward is not None:
            self._backward = _Backward(forward, backward, self._options)
        return self._forward, self._backward

    def prepare(self) -> None:
        """Compiles both graphs now, and not on their first calls."""
        self._forward.prepare()
        if self._backward is not None:
            self._backward.whole.prepare()

    def __call__(self, *inputs: Any) -> Any:
        if self._backward is None or len(self._backward.gradients) < 2:
            return self._run(*inputs)
        start = torch_internals.autograd_clock()
        results = self._run(*inputs)
        if node := torch_internals.compiled_node_since(start, [*results, *inputs]):
            node.register_prehook(self._backward.expect)
        return results
