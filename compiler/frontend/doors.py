"""The kinds of program that `compile` takes, each reduced to one way of importing it."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import fx
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from compiler.errors import ShapeError, UnsupportedError
from compiler.frontend import torch_internals, tracing
from compiler.frontend.fx import import_fx, is_aten_graph
from compiler.frontend.signature import Imported, Symbols
from compiler.runtime.tensors import own_dtype

Inputs = Sequence[Any]


@dataclass(frozen=True)
class Door:
    dynamic: Sequence[Collection[int]]  # For each flat input, the dims that may change.
    load: Callable[[Inputs], Imported]  # Imports the program for some flat inputs.


def open_door(program: Any, examples: tuple[Any, ...], dynamic_shapes: Any) -> Door:
    # Only a caller that has imported onnx can hold one of its models.
    if "onnx" in sys.modules and isinstance(program, sys.modules["onnx"].ModelProto):
        from compiler.frontend.onnx.model import dynamic_dims, import_onnx

        return Door(dynamic_dims(program, examples), functools.partial(import_onnx, program))
    if isinstance(program, ExportedProgram):
        return _exported_door(program, None)
    if isinstance(program, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return _trace_door(program, examples, dynamic_shapes)
    if not callable(program):
        raise TypeError(f"cannot compile a {type(program).__name__}: give a module or a function")
    flat = not any(isinstance(x, list | tuple | dict) for x in examples)
    if (
        isinstance(program, fx.GraphModule)
        and flat
        and not torch_internals.has_nested_signature(program)
        and is_aten_graph(program)
    ):
        return graph_door(program, declared_dims(program, examples, dynamic_shapes))
    return _module_door(program, examples, dynamic_shapes)


def graph_door(
    module: fx.GraphModule, dynamic: Sequence[Collection[int]], training: bool = False
) -> Door:
    return Door(dynamic, lambda inputs: import_fx(module, inputs, dynamic, training=training))


def symbolic_dims(traced: Any) -> set[int]:
    """The dims that a tracer left open. A number counts as one dim."""
    return {dim for dim, size in enumerate(_sizes(traced)) if isinstance(size, torch.SymInt)}


def declared_dims(program: Any, examples: Inputs, dynamic_shapes: Any) -> list[set[int]]:
    if isinstance(dynamic_shapes, Mapping):
        names = inspect.signature(getattr(program, "forward", program)).parameters
        dynamic_shapes = [dynamic_shapes.get(name) for name in names]
    entries = [None] * len(examples) if dynamic_shapes is None else dynamic_shapes
    if len(entries) != len(examples):
        raise ValueError(f"dynamic_shapes has {len(entries)} entries for {len(examples)} inputs")
    declared = []
    for entry, example in zip(entries, examples, strict=True):
        listed = entry if isinstance(entry, Sequence) else [entry]
        pairs = entry.items() if isinstance(entry, Mapping) else enumerate(listed)
        rank = max(getattr(example, "ndim", 1), 1)
        static = (type(None), int)
        declared.append(
            {d % rank for d, x in pairs if not isinstance(x, static) and x != Dim.STATIC}
        )
    return declared


class _Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *args: Any) -> Any:
        return self.function(*args)


def _module_door(module: Any, examples: tuple[Any, ...], dynamic_shapes: Any) -> Door:
    if not isinstance(module, torch.nn.Module):
        module, dynamic_shapes = _Function(module), dynamic_shapes and (tuple(dynamic_shapes),)
    structure = torch_internals.flatten(examples)[1]

    def export_for(inputs: Inputs) -> ExportedProgram:
        return tracing.export(module, torch_internals.unflatten(inputs, structure))

    return _exported_door(tracing.export(module, examples, dynamic_shapes), export_for)


def _trace_door(module: Any, examples: tuple[Any, ...], dynamic_shapes: Any) -> Door:
    """A trace does not say which of its numbers were sizes, so each new size converts it again."""
    flat, structure = torch_internals.flatten(examples)
    dynamic = declared_dims(module, flat, dynamic_shapes)

    def load(inputs: Inputs) -> Imported:
        program = torch_internals.export_trace(module, torch_internals.unflatten(inputs, structure))
        return _import_exported(program, inputs, [()] * len(inputs))

    return Door(dynamic, load)


def _user_examples(program: ExportedProgram) -> list[Any]:
    nodes = program.graph.find_nodes(op="placeholder")
    pairs = zip(nodes, program.graph_signature.input_specs, strict=True)
    return [node.meta.get("val") for node, spec in pairs if spec.kind is InputKind.USER_INPUT]


def _sizes(example: Any) -> Sequence[Any]:
    return example.shape if isinstance(example, torch.Tensor) else [example]


def _exported_door(
    program: ExportedProgram, export_for: Callable[[Inputs], ExportedProgram] | None
) -> Door:
    """`export_for` traces the program anew, for inputs that this export does not cover."""
    traced = _user_examples(program)
    dynamic = [symbolic_dims(x) for x in traced]
    guards = functools.cache(lambda: torch_internals.export_guards(program))
    known_good = {repr([_sizes(x) for x in torch_internals.flatten(program.example_inputs)[0]])}

    def objection(inputs: Inputs) -> str | None:
        if (key := repr([_sizes(x) for x in inputs])) in known_good:
            return None
        problem = _outside_ranges(program, traced, inputs, exact=export_for is not None)
        try:
            if problem is None and (check := guards()) is not None:
                check(*inputs)
        except AssertionError as error:
            problem = str(error)
        except (AttributeError, IndexError):
            problem = "its guards speak of a tensor that an example input was a view of"
        if problem is None and len(known_good) < 4096:
            known_good.add(key)
        return problem

    def load(inputs: Inputs) -> Imported:
        if len(inputs) != len(traced):
            raise ShapeError(f"the program takes {len(traced)} inputs, not {len(inputs)}")
        for number, (x, example) in enumerate(zip(inputs, traced, strict=True)):
            if isinstance(example, torch.Tensor) and getattr(x, "dtype", None) != example.dtype:
                raise ShapeError(f"input {number} must be a tensor of {own_dtype(example.dtype)}")
        if (problem := objection(inputs)) is None:
            imported = _import_exported(program, inputs, dynamic)
            accepts = imported.also_accepts
            return replace(imported, also_accepts=lambda xs: accepts(xs) and not objection(xs))
        if export_for is None:
            raise ShapeError(f"the program was not exported for these inputs: {problem}")
        try:
            again = export_for(inputs)
        except (RuntimeError, IndexError) as error:
            raise ShapeError(f"the program rejects these inputs: {error}") from None
        return _import_exported(again, inputs, [()] * len(inputs))

    return Door(dynamic, load)


def _outside_ranges(
    program: ExportedProgram, traced: Inputs, inputs: Inputs, exact: bool
) -> str | None:
    """Export lets sizes 0 and 1 pass though it assumed 2 or more. `exact` does not."""
    ranges = {str(size): bounds for size, bounds in program.range_constraints.items()}
    seen: dict[str, Any] = {}
    for number, (example, given) in enumerate(zip(traced, inputs, strict=True)):
        if len(_sizes(example)) != len(_sizes(given)):
            return f"input {number} must have {len(_sizes(example))} dims"
        for size, actual in zip(_sizes(example), _sizes(given), strict=True):
            wanted = seen.setdefault(str(size), actual) if isinstance(size, torch.SymInt) else size
            if actual != wanted:
                return f"input {number} has {actual} in place of {wanted}"
            if isinstance(size, torch.SymInt) and (bounds := ranges.get(str(size))):
                lowest = bounds.lower if exact or bounds.lower > 2 else 0
                if not lowest <= actual <= bounds.upper:
                    return f"input {number} has a size of {actual}, outside {bounds}"
    return None


def _import_exported(
    program: ExportedProgram, inputs: Inputs, dynamic: Sequence[Collection[int]]
) -> Imported:
    signature = program.graph_signature
    if any(spec.kind is not OutputKind.USER_OUTPUT for spec in signature.output_specs):
        # A functionalised program returns its writes. Its module puts them back as `copy_` calls.
        module = program.module(check_guards=False)
        imported = import_fx(module, inputs, dynamic)
    else:
        state = {**program.state_dict, **program.constants}
        specs = [spec for spec in signature.input_specs if spec.kind is not InputKind.USER_INPUT]
        if missing := [spec for spec in specs if spec.target not in state]:
            raise UnsupportedError(f"an input of the kind {missing[0].kind.name}")
        lifted = {spec.arg.name: state[spec.target or ""] for spec in specs}
        imported = import_fx(program.graph_module, inputs, dynamic, lifted)
    flat, structure = imported.assemble, program.call_spec.out_spec

    def assemble(inputs: Inputs, results: Sequence[torch.Tensor], symbols: Symbols) -> Any:
        return torch_internals.unflatten(flat(inputs, results, symbols), structure)

    return replace(imported, assemble=assemble)
