"""The ops on lists of tensors that optimisers are made of."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.data import MODERATE, NONZERO, POSITIVE, Domain
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.table import op


def _named(names: str) -> str:
    return " ".join(f"_foreach_{name}" for name in names.split())


def _tensors(g: Draw, domain: Domain | None = None) -> list[Value]:
    x = g.tensor(FLOAT, domain=domain, smallest=1)
    return [x, *(g.new(g.shape(smallest=1), x.dtype, domain) for _ in range(g.integer(0, 2)))]


def _beside(g: Draw, tensors: list[Value], domain: Domain | None = None) -> list[Value]:
    return [g.like(x.shape, x.dtype, domain) for x in tensors]


@op(_named("neg abs sigmoid tanh sign max"))
@op(_named("sqrt rsqrt log reciprocal"), domain=POSITIVE)
@op(_named("exp"), domain=MODERATE)
def unary(g: Draw, name: str, domain: Domain | None = None) -> Any:
    return g.call(name, _tensors(g, domain), twin=False)


@op(_named("add sub mul maximum minimum clamp_min clamp_max"))
@op(_named("div"), domain=NONZERO)
def binary(g: Draw, name: str, domain: Domain | None = None) -> Any:
    tensors, form = _tensors(g), g.pick(("List", "Scalar", "ScalarList"))
    numbers = [g.pick((2, 0.5, -1.5)) for _ in tensors]
    other = _beside(g, tensors, domain) if form == "List" else numbers
    has_alpha = form == "List" and name.endswith(("add", "sub")) and g.flag()
    alpha = {"alpha": g.pick((2, -0.5))} if has_alpha else {}
    return g.call(
        f"{name}.{form}", tensors, numbers[0] if form == "Scalar" else other, twin=False, **alpha
    )


@op(_named("pow norm"))
def with_exponent(g: Draw, name: str) -> Any:
    return g.call(f"{name}.Scalar", _tensors(g), g.pick((2, 1, 3)), twin=False)


@op(_named("addcmul addcdiv"))
def ternary(g: Draw, name: str) -> Any:
    tensors = _tensors(g)
    others = _beside(g, tensors), _beside(g, tensors, NONZERO)
    return g.call(f"{name}.Scalar", tensors, *others, g.option(1, -0.1, 0.5), twin=False)


@op(_named("lerp"))
def lerp(g: Draw, name: str) -> Any:
    tensors = _tensors(g)
    return g.call(f"{name}.Scalar", tensors, _beside(g, tensors), g.pick((0.1, 0.9)), twin=False)
