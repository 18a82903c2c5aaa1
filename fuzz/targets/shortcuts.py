"""Skips work that PyTorch repeats for every compile, and that changes nothing in the result.

These are private functions. If one moves, compiles are slow again, and a test says so. No finding
rests on this: its repro must fail in a fresh process without it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import import_module
from typing import Any


def _wrap(module: str, path: str, wrapper: Callable[[Any], Any] = cache) -> bool:
    *owners, name = path.split(".")
    try:
        owner = import_module(module)
        for each in owners:
            owner = getattr(owner, each)
        setattr(owner, name, staticmethod(wrapper(getattr(owner, name))))
    except (ImportError, AttributeError):
        return False
    return True


def _replayed(override: Callable[[dict[Any, Any]], Any]) -> Callable[[dict[Any, Any]], Any]:
    """Decomposing registers a dozen kernels for each of 700 ops. Copy them from the first time."""
    import torch

    fakes = import_module("torch._subclasses.fake_impls").op_implementations_dict
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    kept: dict[Any, tuple[dict[Any, Any], Any]] = {}

    def install(op: Any, kernels: dict[Any, Any]) -> None:
        op.py_kernels.clear()
        op.py_kernels.update(kernels)
        op._dispatch_cache.clear()

    @contextmanager
    def replay(table: dict[Any, Any]) -> Iterator[None]:
        before = {op: dict(op.py_kernels) for op in table if op in kept}
        with override(new := {op: rule for op, rule in table.items() if op not in kept}):
            kept.update({op: (dict(op.py_kernels), fakes[op]) for op in new})
            for op in before:
                install(op, {**kept[op][0], composite: table[op]})
                fakes.setdefault(op, kept[op][1])
            try:
                yield
            finally:
                for op, kernels in before.items():
                    install(op, kernels)
                    fakes.pop(op, None)

    return replay


@cache
def keep_decomposition_tables() -> bool:
    program = "torch.export.exported_program"
    return (
        _wrap("torch._export.utils", "_materialize_cpp_cia_ops")
        and _wrap("torch._export.utils", "_is_preservable_cia_op")
        and _wrap(program, "_is_preservable_cia_op")
        and _wrap(program, "_override_composite_implicit_decomp", _replayed)
    )


@cache
def keep_onnx_registry() -> bool:
    exporter = "torch.onnx._internal.exporter"
    return _wrap(f"{exporter}._registration", "ONNXRegistry.from_torchlib") and _wrap(
        f"{exporter}._decomp", "get_onnx_implemented_overloads"
    )


def _unless_linear(simplify: Callable[[Any], Any]) -> Callable[..., Any]:
    """Most of Inductor's indices are sums of multiples of variables, and so as simple as can be."""
    sympy = import_module("sympy")

    remembered = lru_cache(maxsize=4096, typed=True)(simplify)

    def shortcut(expression: Any, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not isinstance(expression, sympy.Expr):
            return simplify(expression, *args, **kwargs)
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(expression))
        is_linear = all(c.is_Integer and (rest.is_Symbol or rest == 1) for c, rest in terms)
        return expression if is_linear else remembered(expression)

    return shortcut


@cache
def keep_simple_indices() -> bool:
    return _wrap("sympy", "simplify", _unless_linear)
