"""Makes a kernel's Python, as the interpreter runs it, mean what it means to Triton's compiler."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter

from fuzz.targets.triton.builder import Builder

BUILDER = Builder()
SEMANTIC = interpreter.TritonSemantic(BUILDER)


class _Transformer(interpreter.ASTTransformer):
    """On tensors, the compiler's `not`, `and` and `or` go element by element."""

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        return super().visit_Assign(self.generic_visit(node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return ast.Call(ast.Name("_not", ast.Load()), [node.operand], []) if is_not else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments([], [], None, [], [], None, [])
        later = [ast.Lambda(nothing, each) for each in node.values]
        is_and = ast.Constant(isinstance(node.op, ast.And))
        return ast.Call(ast.Name("_and_or", ast.Load()), [is_and, *later], [])


def _not(value: Any) -> Any:
    return SEMANTIC.not_(value) if isinstance(value, tl.tensor) else not value


def _and_or(is_and: bool, *operands: Callable[[], Any]) -> Any:
    tensors = []
    for operand in operands:
        if isinstance(value := operand(), tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    return reduce(SEMANTIC.logical_and if is_and else SEMANTIC.logical_or, tensors or [value])


def _range(*bounds: Any, **hints: Any) -> Iterator[Any]:
    """A loop's counter is a tensor, as wide as its bounds."""
    kind = reduce(SEMANTIC.integer_promote_impl, (SEMANTIC.to_tensor(b).dtype for b in bounds))
    return (SEMANTIC.scalar_constant(each, kind) for each in range(*bounds))


@cache
def _as_python(function: Callable[..., Any], source: str) -> Callable[..., Any]:
    tree = ast.fix_missing_locations(_Transformer().visit(ast.parse(source)))
    ast.increment_lineno(tree, function.__code__.co_firstlineno)
    ours = {"interpreter_semantic": SEMANTIC, "range": _range, "_not": _not, "_and_or": _and_or}
    names = {**function.__globals__, **ours}
    exec(compile(tree, function.__code__.co_filename, "exec"), names)
    return names[function.__name__]


def _arrays(inputs: Any, axis: int | None) -> list[np.ndarray]:
    """With that axis first."""
    data = [each.handle.data for each in inputs]
    return [each.ravel() if axis is None else np.moveaxis(each, axis, 0) for each in data]


def _tensor(array: np.ndarray, like: Any) -> Any:
    kind = tl.block_type(like.dtype, list(array.shape)) if array.shape else like.dtype
    return tl.tensor(interpreter.TensorHandle(np.atleast_1d(array), like.dtype), kind)


def _combined(combine: Any, like: Any, *halves: list[np.ndarray]) -> list[np.ndarray]:
    """The interpreter calls `combine` for each element, which is too slow. This takes blocks."""
    pairs = [pair for half in halves for pair in zip(half, like, strict=True)]
    shape = pairs[0][0].shape
    padding = (0, triton.next_power_of_2(size := pairs[0][0].size) - size)
    result = combine(
        *(_tensor(np.concatenate([a.ravel(), np.zeros(padding[1], a.dtype)]), t) for a, t in pairs)
    )
    results = [result] if isinstance(result, tl.tensor) else result
    return [each.handle.data[:size].reshape(shape) for each in results]


def _reduce(input: Any, axis: int | None, combine_fn: Any, keep_dims: bool = False) -> Any:
    if isinstance(input, tl.tensor):
        return _reduce((input,), axis, combine_fn, keep_dims)[0]
    arrays = _arrays(input, axis)
    while len(arrays[0]) > 1:
        arrays = _combined(combine_fn, input, *([a[at::2] for a in arrays] for at in (0, 1)))
    dims = range(len(input[0].shape)) if axis is None else [axis]
    arrays = [np.expand_dims(each[0], tuple(dims) if keep_dims else ()) for each in arrays]
    return tuple(map(_tensor, arrays, input))


def _scan(input: Any, axis: int, combine_fn: Any, reverse: bool = False) -> Any:
    if isinstance(input, tl.tensor):
        return _scan((input,), axis, combine_fn, reverse)[0]
    way, step = -1 if reverse else 1, 1
    arrays = [each[::way] for each in _arrays(input, axis)]
    while step < len(arrays[0]):
        rest = _combined(combine_fn, input, [a[:-step] for a in arrays], [a[step:] for a in arrays])
        arrays = [np.concatenate([a[:step], b]) for a, b in zip(arrays, rest, strict=True)]
        step *= 2
    return tuple(map(_tensor, (np.moveaxis(each[::way], 0, axis) for each in arrays), input))


@cache
def _patches() -> list[tuple[Any, str, Any]]:
    """The interpreter would look for its own anew at each call of a function."""
    found: list[tuple[Any, str, Any]] = []
    for module in (triton_helpers.minimum, tl.standard.sum):  # they see `tl` and `tl.core`
        scope = interpreter._patch_lang(module.fn)
        found += [(owner, name, vars(owner)[name]) for owner, name, _ in scope._changes]
        scope.restore()
    for owner in (tl, tl.core):
        ours = {"reduce": _reduce, "associative_scan": _scan, "range": _range}
        found += [(owner, *each) for each in ours.items()]
    for name, function in vars(cuda_libdevice).items():
        if tl.core.is_builtin(function):
            found.append((libdevice, name, partial(function, _semantic=SEMANTIC)))
    return [
        *found,
        (interpreter, "interpreter_semantic", SEMANTIC),
        (triton.JITFunction, "__call__", lambda it, *a, **k: _as_python(it.fn, it.src)(*a, **k)),
        (triton_helpers, "constexpr_next_power_of_2", triton.next_power_of_2),
        (triton_helpers, "if_mask", lambda mask, value: None if mask is None else value),
    ]


@contextmanager
def interpreted() -> Iterator[None]:
    """Inside, calling a kernel runs one block. Outside, the same process can compile it."""
    scope = interpreter._LangPatchScope()
    for each in _patches():
        scope.set_attr(*each)
    try:
        yield
    finally:
        scope.restore()
