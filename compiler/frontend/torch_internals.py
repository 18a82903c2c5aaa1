"""Every use of a private PyTorch API. `tests/compiler/test_torch_internals.py` covers each."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch.utils import _pytree as pytree

Operator = torch._ops.OpOverload


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    keyword_only: bool
    is_written: bool


@dataclass(frozen=True)
class Schema:
    namespace: str
    name: str
    overload: str
    parameters: tuple[Parameter, ...]

    @property
    def writes(self) -> bool:
        return any(parameter.is_written for parameter in self.parameters)


@cache
def schema_of(op: Operator) -> Schema:
    schema = op._schema
    parameters = tuple(
        Parameter(
            a.name, a.default_value, a.kwarg_only, bool(a.alias_info and a.alias_info.is_write)
        )
        for a in schema.arguments
    )
    namespace, name = schema.name.split("::")
    return Schema(namespace, name, schema.overload_name or "default", parameters)


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """The leaves of nested containers, and a description of the containers."""
    return pytree.tree_flatten(tree)


def unflatten(leaves: Sequence[Any], structure: Any) -> Any:
    return pytree.tree_unflatten(leaves, structure)


def version_of(tensor: torch.Tensor) -> int:
    """A number that grows with each in-place write. Inference tensors keep no count."""
    return 0 if tensor.is_inference() else tensor._version


def has_nested_signature(module: torch.fx.GraphModule) -> bool:
    """Whether `forward` packs and unpacks containers around the graph."""
    return hasattr(module, "_in_spec")


def export_guards(program: torch.export.ExportedProgram) -> Callable[..., None] | None:
    """Takes the flat inputs, and asserts all that export assumed about their sizes."""
    return getattr(program.module(), "_guards_fn", None)


def export_trace(module: torch.jit.ScriptModule, inputs: tuple[Any, ...]) -> Any:
    from torch._export.converter import TS2EPConverter

    return TS2EPConverter(module, inputs).convert()


def traced_example(node: torch.fx.Node) -> Any:
    """The symbolic stand-in that Dynamo traced a node with."""
    return node.meta.get("example_value")


def trace_to_aten(module: torch.fx.GraphModule, examples: Sequence[Any]) -> torch.fx.GraphModule:
    from torch.fx.experimental.proxy_tensor import make_fx

    with torch.no_grad():
        return make_fx(module, tracing_mode="symbolic")(*examples)


def example_size(size: int | torch.SymInt) -> int:
    """The value that a size had when it was traced. Asking adds no guard."""
    from torch.fx.experimental.symbolic_shapes import optimization_hint

    return optimization_hint(size, fallback=2)


def core_decompositions() -> Mapping[Any, Callable[..., Any]]:
    from torch._decomp import core_aten_decompositions

    return core_aten_decompositions()


def through_autograd(
    module: torch.fx.GraphModule,
    examples: Sequence[Any],
    decompositions: Mapping[Operator, Callable[..., Any]],
    compile_graphs: Callable[[torch.fx.GraphModule, torch.fx.GraphModule | None], Sequence[Any]],
) -> Callable[..., Any]:
    """Runs AOTAutograd. `compile_graphs` turns its forward and backward graph into functions.

    There is no backward graph if no output needs a gradient.
    """
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch import config
    from torch._functorch.aot_autograd import make_boxed_func
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    backward: torch.fx.GraphModule | None = None
    compiled: list[Any] = []

    def partition(*args: Any, **kwargs: Any) -> tuple[torch.fx.GraphModule, torch.fx.GraphModule]:
        nonlocal backward
        forward, backward = min_cut_rematerialization_partition(*args, **kwargs)
        return forward, backward

    def on_forward(forward: torch.fx.GraphModule, examples: Sequence[Any]) -> Any:
        compiled.extend(compile_graphs(forward, backward))
        return make_boxed_func(compiled[0])

    run = aot_autograd(
        fw_compiler=on_forward,
        bw_compiler=lambda graph, examples: make_boxed_func(compiled[1]),
        partition_fn=partition,
        decompositions=decompositions,
        keep_inference_input_mutations=True,
    )
    # Eager's backward runs outside autocast. Donated buffers would forbid `retain_graph`.
    with config.patch(backward_pass_autocast="off", donated_buffer=False):
        return run(module, examples)


def gradient_inputs(
    forward: torch.fx.GraphModule, backward: torch.fx.GraphModule
) -> dict[str, int]:
    """For each placeholder of `backward` that is a gradient, the forward output that it is of."""
    from torch._functorch._aot_autograd.descriptors import TangentAOTInput

    outputs = forward.graph.output_node().meta["desc"]
    return {
        node.name: outputs.index(node.meta["desc"].output)
        for node in backward.graph.find_nodes(op="placeholder")
        if isinstance(node.meta.get("desc"), TangentAOTInput)
    }


def autograd_clock() -> int:
    """A number that grows with each node that autograd records on this thread."""
    return int(torch.autograd._get_sequence_nr())


def compiled_node_since(start: int, tensors: Sequence[Any]) -> Any:
    """The node that AOTAutograd has recorded for `tensors` since the clock read `start`, if any."""
    for tensor in tensors:
        nodes = [getattr(tensor, "grad_fn", None)]
        while nodes:
            if (node := nodes.pop()) is not None and node._sequence_nr() >= start:
                if node.name() == "CompiledFunctionBackward":
                    return node
                nodes += [earlier for earlier, _ in node.next_functions]
    return None


@contextmanager
def marked_dynamic(inputs: Sequence[Any], dims: Sequence[Collection[int]]) -> Iterator[None]:
    """Asks Dynamo to leave `dims` open. Its marks are attributes, which are taken off again."""
    marked = [(x, own) for x, own in zip(inputs, dims, strict=False) if own and torch.is_tensor(x)]
    before = [dict(vars(x)) for x, _ in marked]
    for x, own in marked:
        torch._dynamo.maybe_mark_dynamic(x, sorted(own))
    try:
        yield
    finally:
        for (x, _), attributes in zip(marked, before, strict=True):
            x.__dict__ = attributes


def untraceable_errors() -> tuple[type[Exception], ...]:
    """What Dynamo raises where it would otherwise leave a part of the program to eager."""
    from torch._dynamo import exc

    return exc.Unsupported, exc.UserError, exc.FailOnRecompileLimitHit
