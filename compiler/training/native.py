"""One of AOTAutograd's graphs as native code."""

from typing import Any

import torch
from torch import fx

from compiler.frontend.doors import graph_door, symbolic_dims
from compiler.frontend.torch_internals import example_size
from compiler.function import CompiledFunction
from compiler.options import Options
from compiler.training.outputs import split_off_views


class NativeGraph:
    """It is compiled by `prepare`, or else by the first call."""

    def __init__(self, module: fx.GraphModule, options: Options) -> None:
        self._traced = [node.meta.get("val") for node in module.graph.find_nodes(op="placeholder")]
        native, self._make_views = split_off_views(module)
        self._door = graph_door(native, [symbolic_dims(x) for x in self._traced], training=True)
        self._options = options
        self._compiled: CompiledFunction | None = None

    def prepare(self) -> None:
        """Compiles for inputs like those that were traced."""
        examples = tuple(map(_stand_in, self._traced))
        self._compiled = CompiledFunction(self._door, examples, self._options)

    def __call__(self, *inputs: Any) -> Any:
        if self._compiled is None:
            self._compiled = CompiledFunction(self._door, inputs, self._options)
        return self._make_views(inputs, self._compiled(*inputs))


def _stand_in(traced: Any) -> Any:
    if not isinstance(traced, torch.Tensor):
        return example_size(traced) if isinstance(traced, torch.SymInt) else traced
    shape, strides = ([example_size(n) for n in ns] for ns in (traced.shape, traced.stride()))
    return torch.empty_strided(shape, strides, dtype=traced.dtype, device=traced.device)
