"""Imports an FX graph of ATen calls. It reads no tracer metadata: types are inferred here."""

import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from compiler.errors import ShapeError, UnsupportedError
from compiler.frontend import aliasing, numbers
from compiler.frontend.aliasing import Alias
from compiler.frontend.calls import bind_arguments, lowering_of
from compiler.frontend.signature import Imported, Symbols, declare_input, declare_parameter
from compiler.frontend.torch_internals import Operator, flatten, schema_of, unflatten, version_of
from compiler.ir.assumptions import Assumptions, assuming
from compiler.ir.dtypes import DType
from compiler.ir.effects import recording_effects
from compiler.ir.graph import Graph, strides_of
from compiler.ir.sizes import Expr, evaluate
from compiler.ir.value import Value
from compiler.runtime.tensors import own_dtype


def is_aten_graph(module: fx.GraphModule) -> bool:
    """Whether the graph can be imported as it stands, without tracing."""
    numeric: set[fx.Node] = set()
    for node in module.graph.nodes:
        if node.op in ("call_method", "call_module"):
            return False
        if node.op != "call_function" or isinstance(node.target, Operator):
            name = schema_of(node.target).name if node.op == "call_function" else ""
            if name.startswith(("sym_", "item", "_local_scalar", "size", "numel", "dim")):
                numeric.add(node)
        elif node.target is operator.getitem:
            if node.args[0].op != "call_function" or not isinstance(node.args[1], int):
                return False
            if node.args[0] in numeric:
                numeric.add(node)
        elif numbers.is_number_function(node.target) and numeric.issuperset(node.all_input_nodes):
            numeric.add(node)
        else:
            return False
    return True


def _needs_aliasing(root: fx.GraphModule) -> bool:
    graphs = [m.graph for m in root.modules() if isinstance(m, fx.GraphModule)]
    ops = {n.target for graph in graphs for n in graph.nodes if isinstance(n.target, Operator)}
    return any(schema_of(op).writes or schema_of(op).name == "as_strided" for op in ops)


class _Interpreter:
    """A tensor is a `Value`, or an `Alias` in a program that writes in place."""

    def __init__(self, tracks_aliases: bool, training: bool) -> None:
        self.tracks_aliases, self.training = tracks_aliases, training
        self.stored: list[Any] = []
        self.parameters: dict[int, tuple[torch.Tensor, Any]] = {}

    def in_memory(self, value: Any) -> Any:
        if self.tracks_aliases and isinstance(value, Value):
            value = aliasing.fresh(value, strides_of(value), stored=True)
            self.stored.append(value.cell)
        return value

    def parameter(self, name: str, tensor: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if id(tensor) not in self.parameters:
            self.parameters[id(tensor)] = tensor, self.in_memory(declare_parameter(name, tensor))
        return self.parameters[id(tensor)][1]

    def run(self, module: fx.GraphModule, inputs: Sequence[Any], autocast: DType | None) -> Any:
        results: dict[fx.Node, Any] = {}
        remaining = iter(inputs)

        def resolve(arg: Any) -> Any:
            if isinstance(arg, fx.Node):
                return results[arg]
            if isinstance(arg, list | tuple):
                return [resolve(each) for each in arg]
            return self.parameter("tensor", arg)

        for node in module.graph.nodes:
            if node.op == "placeholder":
                results[node] = next(remaining)
            elif node.op == "get_attr":
                results[node] = self.parameter(node.name, operator.attrgetter(node.target)(module))
            elif node.op == "call_function":
                own = node.meta.get("autocast")
                kwargs = {name: resolve(arg) for name, arg in node.kwargs.items()}
                mode = own_dtype(own) if own else autocast
                results[node] = self._call(node.target, resolve(node.args), kwargs, mode)
            elif node.op == "output":
                leaves, structure = flatten(node.args[0])
                return unflatten([resolve(leaf) for leaf in leaves], structure)
            else:
                raise UnsupportedError(f"a graph node of the kind {node.op}")

    def _call(
        self, target: Any, args: list[Any], kwargs: Mapping[str, Any], autocast: DType | None
    ) -> Any:
        name = getattr(target, "__name__", str(target))
        if isinstance(target, Operator):
            schema = schema_of(target)
            name = f"{schema.namespace}.{schema.name}"
            try:
                return self._call_aten(target, args, kwargs, autocast)
            except UnsupportedError as error:
                raise UnsupportedError(f"{name}: {error}") from None
            except ShapeError as error:
                raise ShapeError(f"{name}: {error}") from None
        if target is operator.getitem:
            if args[0][args[1]] is None and any(x is not None for x in args[0]):
                return _Missing(args[1])
            return args[0][args[1]]
        if name == "wrap_with_autocast":
            device, dtype, enabled, _, body, *operands = args
            if device == "cpu":
                autocast = own_dtype(dtype or torch.bfloat16) if enabled else None
            return self.run(body, operands, autocast if autocast and autocast.is_half else None)
        if name == "wrap_with_set_grad_enabled":
            return self.run(args[1], args[2:], autocast)
        if numbers.is_number_function(target):
            return numbers.compute(target, args)
        raise UnsupportedError(f"{name} is not an operator that the compiler knows")

    def _call_aten(
        self, op: Operator, args: list[Any], kwargs: Mapping[str, Any], autocast: DType | None
    ) -> Any:
        schema, lowering = schema_of(op), lowering_of(op, self.training)
        arguments = bind_arguments(schema, args, kwargs)
        aliasing.mapped(list(arguments.values()), _Missing, _Missing.refuse)
        if schema.name == "as_strided":
            return aliasing.as_strided(*arguments.values())
        if lowering is None:
            raise UnsupportedError(f"the compiler has no rule for {op}")
        if self.tracks_aliases:
            return aliasing.call(lowering, arguments, autocast)
        return lowering.run(arguments, autocast)


@dataclass(frozen=True)
class _Missing:
    """A result that only the backward pass needs, and that rules leave out."""

    position: int

    def refuse(self) -> None:
        raise UnsupportedError(f"result {self.position} of an operator is for its backward pass")


@dataclass(frozen=True)
class _Returned:
    position: int
    is_input: bool


def import_fx(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    dynamic: Sequence[Collection[int]],
    lifted: Mapping[str, Any] | None = None,
    training: bool = False,
) -> Imported:
    """`lifted` gives the placeholders that stand for parameters. `inputs` fill the others."""
    if torch.get_default_dtype() is not torch.float32:
        raise UnsupportedError("a default dtype other than float32")
    lifted = lifted or {}
    names = [node.name for node in module.graph.find_nodes(op="placeholder")]
    own_names = [name for name in names if name not in lifted]
    if len(own_names) != len(inputs):
        raise ShapeError(f"the program takes {len(own_names)} inputs, not {len(inputs)}")
    interpreter = _Interpreter(_needs_aliasing(module), training)
    with assuming(Assumptions()) as assumptions, recording_effects() as effects:
        declared = tuple(map(declare_input, range(len(inputs)), own_names, inputs, dynamic))
        given = dict(zip(own_names, map(interpreter.in_memory, declared), strict=True))
        arguments = [given[n] if n in given else interpreter.parameter(n, lifted[n]) for n in names]
        leaves, structure = flatten(interpreter.run(module, arguments, None))
        outputs: list[Value] = []
        for number, leaf in enumerate(leaves):
            if isinstance(leaf, _Missing):
                leaf.refuse()
            if isinstance(leaf, Alias) and leaf in given.values():
                leaves[number] = _Returned(list(given.values()).index(leaf), is_input=True)
            elif isinstance(leaf, Alias | Value):
                leaves[number] = _Returned(len(outputs), is_input=False)
                outputs.append(leaf.read() if isinstance(leaf, Alias) else leaf)
    updates = tuple(
        (c.stored, c.contents) for c in interpreter.stored if c.contents is not c.stored
    )
    graph = Graph(tuple(outputs), tuple(effects), updates, assumptions.examples)
    tensors = [tensor for tensor, _ in interpreter.parameters.values()]

    def stamps() -> list[tuple[int, int]]:
        return [(version_of(tensor), tensor.data_ptr()) for tensor in tensors]

    def assemble(inputs: Sequence[Any], results: Sequence[torch.Tensor], symbols: Symbols) -> Any:
        def actual(leaf: Any) -> Any:
            if isinstance(leaf, _Returned):
                return (inputs if leaf.is_input else results)[leaf.position]
            return evaluate(leaf, symbols) if isinstance(leaf, Expr) else leaf

        return unflatten([actual(leaf) for leaf in leaves], structure)

    # Parameters get folded into the code, so it is only good while they stay as they are.
    at_import = stamps()
    return Imported(graph, declared, assumptions, assemble, lambda inputs: stamps() == at_import)
