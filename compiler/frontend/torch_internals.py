"""Every use of a private PyTorch API. `tests/compiler/test_torch_internals.py` covers each."""

from collections.abc import Callable, Sequence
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


def traced_example(placeholder: torch.fx.Node) -> Any:
    """The symbolic stand-in that Dynamo traced an input with."""
    return placeholder.meta["example_value"]


def trace_to_aten(module: torch.fx.GraphModule, examples: Sequence[Any]) -> torch.fx.GraphModule:
    from torch.fx.experimental.proxy_tensor import make_fx

    with torch.no_grad():
        return make_fx(module, tracing_mode="symbolic")(*examples)
