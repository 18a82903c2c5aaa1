"""`torch.compile(backend="opsift")`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from compiler.frontend import torch_internals
from compiler.frontend.doors import graph_door
from compiler.function import CompiledFunction
from compiler.options import Options


def backend(
    module: torch.fx.GraphModule, examples: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """`options` are the keyword arguments of `compile`. Results carry no gradients."""
    given = dict(options or {})
    settings = Options(disable=frozenset(given.pop("disable", ())), **given)
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in examples):
        warnings.warn("opsift computes no gradients; call it under torch.no_grad()", stacklevel=2)
    traced = [torch_internals.traced_example(n) for n in module.graph.find_nodes(op="placeholder")]
    dynamic = [
        {dim for dim, n in enumerate(getattr(x, "shape", [x])) if isinstance(n, torch.SymInt)}
        for x in traced
    ]
    door = graph_door(torch_internals.trace_to_aten(module, traced), dynamic)
    compiled: list[CompiledFunction] = []

    def run(*inputs: Any) -> Any:
        # Dynamo's examples are partly symbolic, so the first call supplies the real ones.
        if not compiled:
            compiled.append(CompiledFunction(door, inputs, settings))
        return compiled[0](*inputs)

    return run
