"""`torch.compile(backend="opsift")`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from compiler.frontend import torch_internals
from compiler.frontend.calls import bind_arguments, lowering_of
from compiler.frontend.doors import graph_door, symbolic_dims
from compiler.frontend.torch_internals import Operator, schema_of
from compiler.function import CompiledFunction
from compiler.options import Options
from compiler.training.step import Step


def backend(
    module: torch.fx.GraphModule, examples: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """`options` are the keyword arguments of `compile`."""
    settings = Options.from_keywords(options or {})
    if _needs_gradients(module, examples):
        return Step(module, examples, settings)
    traced = [torch_internals.traced_example(n) for n in module.graph.find_nodes(op="placeholder")]
    aten_graph = torch_internals.trace_to_aten(module, traced)
    # A frozen part of a model that trains needs no gradients, but still drops out and keeps count.
    if any(map(_is_in_train_mode, aten_graph.graph.nodes)):
        return Step(module, examples, settings)
    door = graph_door(aten_graph, [symbolic_dims(x) for x in traced])
    compiled: list[CompiledFunction] = []

    def run(*inputs: Any) -> Any:
        # Dynamo's examples are partly symbolic, so the first call supplies the real ones.
        if not compiled:
            compiled.append(CompiledFunction(door, inputs, settings))
        return compiled[0](*inputs)

    return run


def _needs_gradients(module: torch.fx.GraphModule, examples: Sequence[Any]) -> bool:
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in examples):
        return True
    # The program may turn gradients on itself.
    outputs = module.graph.output_node().all_input_nodes
    return any(getattr(torch_internals.traced_example(n), "grad_fn", None) for n in outputs)


def _is_in_train_mode(node: torch.fx.Node) -> bool:
    """Whether the node draws random numbers or updates running statistics."""
    op = node.target
    if not isinstance(op, Operator):
        return False
    if torch.Tag.nondeterministic_seeded in op.tags and lowering_of(op) is None:
        return True
    schema = schema_of(op)
    if schema.name != "native_dropout" and "batch_norm" not in schema.name:
        return False
    arguments = bind_arguments(schema, node.args, node.kwargs)
    if schema.name == "native_dropout":
        return arguments["train"] is not False and arguments["p"] != 0
    return bool(arguments.get("training")) and arguments.get("running_mean") is not None
