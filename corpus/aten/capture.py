"""Turns a case into a program, through `torch.export` or else by tracing real tensors."""

from __future__ import annotations

import logging
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import fx
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from corpus.case import Case
from corpus.errors import InputError, InvalidProgramError, summary
from corpus.leaves import map_tensors, tensor_leaves
from corpus.program import Arg, Call, Input, Program, Ref, Role, schema
from corpus.program.eager import evaluate
from corpus.program.edit import owners, written_inputs
from corpus.snapshot import Snapshot

_SIZE_OPS = {function: op for op, function in schema.SIZE_FUNCTIONS.items()}
_ASSERTIONS = ("_assert_", "_functional_assert_", "sym_constrain_range")
_READS = ("item", "_local_scalar_dense", "is_nonzero")
_ON_FILES = ("from_file", "save")
_DIM_TYPES = (Dim, type(Dim.AUTO))

# Export spells these out on every factory call. On the CPU they say nothing.
_IMPLIED = {"device": torch.device("cpu"), "pin_memory": False, "layout": torch.strided}


def capture(case: Case) -> Program:
    """The case as a flat list of ATen calls.

    The program's arguments are the tensors among the case's inputs, and its outputs are the
    tensors in the module's result, both in order. It shares their memory and that of the weights.
    """
    if case.graph is not None:
        return case.graph
    attempts: list[tuple[str, Callable[[], Program]]] = [
        ("torch.export", partial(_export, case, case.dynamic_shapes))
    ]
    if case.dynamic_shapes is not None:
        attempts += [
            ("with Dim.AUTO", lambda: _export(case, _relax(case.dynamic_shapes))),
            ("with fixed sizes", partial(_export, case, None)),
        ]
    attempts.append(("tracing with real tensors", partial(_trace, case)))
    tried = []
    with quiet(), torch.no_grad():
        for name, attempt in attempts:
            try:
                return _inside(attempt(), case.wraps)
            except Exception as error:
                tried.append(f"{name} ({summary(error, 160)})")
        try:
            with Snapshot(case.module):
                case.module(*case.inputs())
        except Exception as error:
            raise InvalidProgramError(f"eager rejects the model: {summary(error)}") from error
    raise InputError(
        f"cannot capture the model as a graph. Tried {'; '.join(tried)}. "
        "Rewrite that part with tensor ops, or leave it out of forward"
    )


def _inside(program: Program, member: str) -> Program:
    """With its names as that member of the module has them."""

    def renamed(part: Any) -> Any:
        first, _, rest = part.origin.partition(".")
        return replace(part, origin=rest) if member and first == member else part

    inputs, calls = (tuple(map(renamed, each)) for each in (program.inputs, program.calls))
    return replace(program, inputs=inputs, calls=calls)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide what tracers print: a failed export dumps its whole partial graph."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            open(os.devnull, "w", errors="replace") as sink,
            warnings.catch_warnings(action="ignore"),
            redirect_stderr(sink),
            redirect_stdout(sink),
        ):
            yield
    finally:
        logging.disable(level)


def _relax(dynamic_shapes: Any) -> Any:
    """The same dims, but export may fix any that the model does not leave open."""
    return pytree.tree_map(lambda d: Dim.AUTO if isinstance(d, _DIM_TYPES) else d, dynamic_shapes)


def _export(case: Case, dynamic_shapes: Any) -> Program:
    # Detaching keeps a tensor that is passed twice apart from itself, without a copy.
    example = map_tensors(torch.Tensor.detach, case.bindings[0])
    exported = torch.export.export(case.module, example, dynamic_shapes=dynamic_shapes)
    builder = _Builder()
    program = _convert(exported, example, builder)
    if not program.is_dynamic or builder.chose_branch or len(case.bindings) == 1:
        return program
    return _add_bindings(program, case, exported)


def from_exported(exported: ExportedProgram, example: Any) -> Program:
    """An exported graph as a program, with the tensors in `example` as its arguments."""
    return _convert(exported, example, _Builder())


def _convert(exported: ExportedProgram, example: Any, builder: _Builder) -> Program:
    signature = exported.graph_signature
    leaves, operands = iter(pytree.tree_leaves(example)), []
    placeholders = exported.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, signature.input_specs, strict=True):
        if spec.kind != InputKind.USER_INPUT:
            weight = exported.state_dict.get(spec.target, exported.constants.get(spec.target or ""))
            role: Role = "parameter" if spec.kind == InputKind.PARAMETER else "buffer"
            operands.append(builder.weight(node.name, weight, role, spec.target or ""))
        elif isinstance(leaf := next(leaves), torch.Tensor):
            operands.append(builder.argument(node.name, leaf, _open_dims(node)))
        else:
            operands.append(leaf)
    results = builder.inline(exported.graph_module, operands)
    return builder.finish(
        result
        for result, spec in zip(results, signature.output_specs, strict=True)
        if spec.kind == OutputKind.USER_OUTPUT
    )


def _open_dims(placeholder: fx.Node) -> tuple[int, ...]:
    """The dims of an exported graph's input that stayed symbolic."""
    shape = placeholder.meta["val"].shape
    return tuple(dim for dim, size in enumerate(shape) if not str(size).isdigit())


def _add_bindings(program: Program, case: Case, exported: ExportedProgram) -> Program:
    """Add the case's other bindings, but for those that the exported graph's guards refuse."""
    guarded, written = exported.module(), written_inputs(program)

    def constants(binding: tuple[Any, ...]) -> list[Any]:
        return [leaf for leaf in pytree.tree_leaves(binding) if not isinstance(leaf, torch.Tensor)]

    def kinds(binding: tuple[Any, ...]) -> list[tuple[int, torch.dtype]]:
        return [(tensor.dim(), tensor.dtype) for tensor in tensor_leaves(binding)]

    def is_allowed(number: int) -> bool:
        first, other = case.bindings[0], case.bindings[number]
        try:
            with Snapshot(guarded) if written else nullcontext():
                guarded(*(case.inputs(number) if written else other))
        except Exception:
            return False
        return constants(other) == constants(first) and kinds(other) == kinds(first)

    kept = [0, *filter(is_allowed, range(1, len(case.bindings)))]
    columns = zip(*(tensor_leaves(case.bindings[number]) for number in kept), strict=True)
    inputs = tuple(
        replace(each, values=tuple(value.detach() for value in next(columns)))
        if each.role == "input"
        else each
        for each in program.inputs
    )
    return replace(program, inputs=inputs)


def _trace(case: Case) -> Program:
    """Record the path that the first binding takes through data-dependent control flow."""
    example = case.inputs()

    def run(*tensors: torch.Tensor) -> list[torch.Tensor]:
        supply = iter(tensors)
        return tensor_leaves(case.module(*map_tensors(lambda _: next(supply), example)))

    tracer = make_fx(run, pre_dispatch=True, _error_on_data_dependent_ops=False)
    with Snapshot(case.module):
        traced = tracer(*tensor_leaves(example))
    builder = _Builder()
    operands = [builder.argument("x", each, ()) for each in tensor_leaves(case.bindings[0])]
    program = builder.finish(builder.inline(traced, operands))
    evaluate(program)
    return program


def decompose(function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> Program:
    """What a function does to these tensors, in PyTorch's core ATen ops."""
    with quiet(), torch.no_grad():
        traced = make_fx(lambda *args: function(*args), _core_decompositions())(*tensors)
    builder = _Builder()
    operands = [builder.argument("x", each, ()) for each in tensors]
    return builder.finish(builder.inline(traced, operands))


@cache
def _core_decompositions() -> dict[Any, Callable[..., Any]]:
    return torch.export.default_decompositions().materialize()


class _Builder:
    """Collects the calls of an FX graph and of the subgraphs that it wraps."""

    def __init__(self) -> None:
        self.inputs: list[Input] = []
        self.calls: list[Call] = []
        self.chose_branch = False
        self._names: set[str] = set()
        self._weights: dict[int, Ref] = {}
        self._non_tensors: set[Ref] = set()
        self._literals: set[str] = set()  # the copies that `torch.tensor(...)` makes
        self._autocast: list[torch.dtype | None] = [None]

    def _name(self, stem: str) -> str:
        name, number = stem, 0
        while name in self._names:
            name, number = f"{stem}_{number + 1}", number + 1
        self._names.add(name)
        return name

    def argument(self, stem: str, value: torch.Tensor, dynamic: tuple[int, ...]) -> Ref:
        self.inputs.append(Input(self._name(stem), (value.detach(),), dynamic))
        return Ref(self.inputs[-1].name)

    def weight(self, stem: str, value: Any, role: Role, origin: str = "") -> Ref:
        if not isinstance(value, torch.Tensor):
            raise NotImplementedError(f"the graph holds a {type(value).__name__}")
        if id(value) not in self._weights:  # tied weights are one input
            name, origin = self._name(stem.lstrip("_")), "" if "lifted_tensor" in origin else origin
            self.inputs.append(Input(name, (value.detach(),), (), role, origin=origin))
            self._weights[id(value)] = Ref(self.inputs[-1].name)
        return self._weights[id(value)]

    def inline(self, module: fx.GraphModule, operands: Sequence[Any]) -> Any:
        """Append the graph's calls, and give what it returns."""
        values = dict(zip(module.graph.find_nodes(op="placeholder"), operands, strict=True))

        def convert(arg: Any) -> Arg:
            if isinstance(arg, list | tuple):
                return tuple(convert(each) for each in arg)
            return values[arg] if isinstance(arg, fx.Node) else arg

        for node in module.graph.nodes:
            if node.op == "output":
                return convert(node.args[0])
            if node.op == "get_attr":
                held = operator.attrgetter(node.target)(module)
                role: Role = "parameter" if isinstance(held, torch.nn.Parameter) else "buffer"
                is_graph = isinstance(held, fx.GraphModule)
                values[node] = held if is_graph else self.weight(node.name, held, role)
            elif node.op == "call_function":
                kwargs = {key: convert(arg) for key, arg in node.kwargs.items()}
                values[node] = self._call(node, convert(node.args), kwargs)
            elif node.op != "placeholder":
                raise NotImplementedError(f"the graph calls {node.target}, which is no ATen op")

    def _call(self, node: fx.Node, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        match getattr(node.target, "__name__", ""):
            case "getitem":
                whole, item = args
                if isinstance(whole, tuple):
                    return whole[item]
                if whole.item is not None:
                    raise NotImplementedError(f"{whole.name} returns a list inside a tuple")
                return Ref(whole.name, item)
            case "wrap_with_autocast":
                self._enter_autocast(*args[:3])
                results = self.inline(args[4], args[5:])
                self._autocast.pop()
                return results
            case "_enter_autocast":
                return self._enter_autocast(*args[:3])
            case "_exit_autocast":
                return self._autocast.pop()
            case "wrap_with_set_grad_enabled":
                return self.inline(args[1], args[2:])
            case "_set_grad_enabled":
                return None
            case "cond":
                return self.inline(args[1] if self._is_true(args[0]) else args[2], args[3])
            case "detach_.default":
                return args[0]
        return self._append(node, args, kwargs)

    def _enter_autocast(
        self, device: str, dtype: torch.dtype | None = None, enabled: bool = True
    ) -> None:
        if device != "cpu":
            self._autocast.append(self._autocast[-1])
        else:
            dtype = dtype or torch.get_autocast_dtype("cpu")
            self._autocast.append(dtype if enabled else None)

    def _is_true(self, condition: Arg) -> bool:
        self.chose_branch = True
        if isinstance(condition, Ref):
            so_far = Program(tuple(self.inputs), tuple(self.calls), (condition,))
            (condition,) = evaluate(so_far).outputs
        return bool(condition)

    def _append(self, node: fx.Node, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Ref | None:
        op = _SIZE_OPS.get(node.target) or str(node.target)  # type: ignore[arg-type]
        if op.count(".") != 2 and op not in schema.SIZE_FUNCTIONS:
            raise NotImplementedError(f"the graph calls {op}, which is no ATen op")
        paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
        call = Call(self._name(node.name), op, args, kwargs, origin="".join(paths[-1:]))
        if call.operator in _ON_FILES:  # a program is run unconfined
            raise NotImplementedError(f"the graph calls {op}, which opens a file")
        if call.operator.startswith(_ASSERTIONS) or call.namespace == "profiler":
            return None
        if call.operator in ("lift_fresh_copy", "lift_fresh"):
            call = replace(call, op="aten.clone.default")
            self._literals.add(call.name)
        if call.is_op:
            call = replace(normalised(call), autocast=self._autocast[-1])
        if not call.is_op or call.operator in _READS:
            self._non_tensors.add(Ref(call.name))
        self.calls.append(call)
        return Ref(call.name)

    def finish(self, results: Iterable[Arg]) -> Program:
        # A number that was read from a tensor is wrong whenever that tensor is.
        read = {Ref(call.name): call.args[0] for call in self.calls if call.operator in _READS}
        results = (read.get(each, each) if isinstance(each, Ref) else each for each in results)
        outputs = tuple(r for r in results if isinstance(r, Ref) and r not in self._non_tensors)
        program = self._share_literals(Program(tuple(self.inputs), tuple(self.calls), outputs))
        needed, calls = {ref.name for ref in program.outputs}, []
        for call in reversed(program.calls):
            # Numbers that fed only assertions and branches go. Dead ops stay: a compiler sees them.
            if call.name in needed or Ref(call.name) not in self._non_tensors:
                calls.append(call)
                needed.update(ref.name for ref in call.refs())
        inputs = tuple(i for i in program.inputs if i.role == "input" or i.name in needed)
        return Program(inputs, tuple(reversed(calls)), program.outputs)

    def _share_literals(self, program: Program) -> Program:
        """Read a `torch.tensor(...)` straight from its buffer, unless something writes to it."""
        memory = owners(program)
        written = {n for c in program.calls for ref in schema.written(c) for n in memory[ref.name]}
        sources = {
            Ref(call.name): call.args[0]
            for call in program.calls
            if call.name in self._literals - written
        }

        def source(ref: Ref) -> Ref:
            return sources.get(ref, ref)

        calls = tuple(c.map_refs(source) for c in program.calls if Ref(c.name) not in sources)
        return Program(program.inputs, calls, tuple(map(source, program.outputs)))


def normalised(call: Call) -> Call:
    named = schema.named_args(call)
    implied = {
        each.name: each.default
        for each in schema.parameters(call.op)
        if not each.required and each.name in _IMPLIED and named[each.name] == _IMPLIED[each.name]
    }
    return schema.with_args(call, implied)
