"""What a frontend hands over: a graph, and which calls it can serve."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from compiler.errors import UnsupportedError
from compiler.ir import sizes
from compiler.ir.assumptions import Assumptions, current
from compiler.ir.graph import Graph, Storage
from compiler.ir.sizes import Atom, Size, evaluate
from compiler.ir.value import Value
from compiler.runtime.tensors import is_plain_memory, own_dtype

Symbols = dict[Atom, int]


@dataclass(frozen=True)
class Imported:
    graph: Graph
    inputs: tuple[Any, ...]  # A `Value` for a tensor, a symbol or the number itself for a number.
    assumptions: Assumptions
    # From the inputs, the graph's outputs and the sizes to what the program returns.
    assemble: Callable[[Sequence[Any], Sequence[torch.Tensor], Symbols], Any]
    also_accepts: Callable[[Sequence[Any]], bool] = lambda inputs: True

    def bind(self, inputs: Sequence[Any]) -> Symbols | None:
        """The value of each symbol, or None if the graph is not valid for these inputs."""
        symbols: Symbols = {}
        for declared, given in zip(self.inputs, inputs, strict=True):
            if isinstance(declared, Value):
                if not _binds_tensor(declared, given, symbols):
                    return None
            elif isinstance(declared, sizes.Expr):
                if type(given) is not int or not _binds(declared, given, symbols):
                    return None
            elif type(declared) is not type(given) or repr(declared) != repr(given):
                return None
        guards = self.assumptions.guards.items()
        holds = all(evaluate(size, symbols) == expected for size, expected in guards)
        return symbols if holds and self.also_accepts(inputs) else None


def _binds(size: Size, actual: int, symbols: Symbols) -> bool:
    if isinstance(size, int):
        return size == actual
    if (symbol := sizes.atom_of(size)) is not None:
        return actual >= 1 and symbols.setdefault(symbol, actual) == actual
    return evaluate(size, symbols) == actual


def _binds_tensor(declared: Value, given: torch.Tensor, symbols: Symbols) -> bool:
    shape, strides = given.shape, declared.attr.strides
    if shape != declared.shape and not all(
        _binds(size, actual, symbols) for size, actual in zip(declared.shape, shape, strict=True)
    ):
        return False
    if given.stride() == strides or 0 in shape:
        return True
    for size, stride, actual in zip(shape, strides, given.stride(), strict=True):
        if size == 1:
            symbols.update({leaf: 1 for leaf in sizes.leaves_of(stride) if leaf not in symbols})
        elif not _binds(stride, actual, symbols):
            return False
    return True


def size_symbol(example: int) -> Size:
    """Dynamic dims that agree in the example share a symbol. Symbols are never 0."""
    if example < 1:
        return example
    examples = current().examples
    for symbol, value in examples.items():
        if value == example and symbol.name[0] == "s":
            return sizes.lift(symbol)
    return _new_symbol("s", example)


def _new_symbol(prefix: str, example: int) -> Size:
    examples = current().examples
    size = sizes.symbol(f"{prefix}{len(examples)}", 1)
    examples.update(dict.fromkeys(size.leaves, example))
    return size


def _require_plain(tensor: torch.Tensor) -> None:
    if not is_plain_memory(tensor):
        raise UnsupportedError(f"a {tensor.layout} tensor on {tensor.device}: only dense CPU ones")


def declare_input(position: int, name: str, example: Any, dynamic: Collection[int]) -> Any:
    """An integer is symbolic if `dynamic` is not empty."""
    if not isinstance(example, torch.Tensor):
        return size_symbol(example) if dynamic and type(example) is int else example
    _require_plain(example)
    shape = tuple(size_symbol(n) if dim in dynamic else n for dim, n in enumerate(example.shape))
    if example.is_contiguous():
        strides = sizes.contiguous_strides(shape)
    else:
        strides = tuple(_new_symbol("t", n) if dynamic and n > 1 else n for n in example.stride())
    return Value("input", (), shape, own_dtype(example.dtype), Storage(name, strides, position))


def declare_parameter(name: str, tensor: torch.Tensor, op: str = "parameter") -> Value:
    _require_plain(tensor)
    shape = tuple(tensor.shape)
    strides = sizes.contiguous_strides(shape) if tensor.is_contiguous() else tensor.stride()
    return Value(op, (), shape, own_dtype(tensor.dtype), Storage(name, strides, tensor))
