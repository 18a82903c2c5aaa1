"""Ops that few models have and bug reports often name: special functions, cells and copies."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator.choices import require
from fuzz.generator.data import ABOVE_ONE, MODERATE, POSITIVE, UNIT, Domain
from fuzz.generator.draw import FLOAT, NUMBER, Draw
from fuzz.generator.sizes import is_static, least, most, resized
from fuzz.generator.table import op


def _special(names: str) -> str:
    return " ".join(f"special_{name}" for name in names.split())


@op(_special("bessel_j0 bessel_j1 spherical_bessel_j0 modified_bessel_i0 modified_bessel_i1"))
@op(_special("bessel_y0 bessel_y1 modified_bessel_k0 modified_bessel_k1"), domain=POSITIVE)
def bessel(g: Draw, name: str, domain: Domain = MODERATE) -> Any:
    return g.call(name, g.tensor(FLOAT, domain=Domain(domain.low, 8, soft=False)))


@op(_special("chebyshev_polynomial_t chebyshev_polynomial_u hermite_polynomial_h"))
@op(_special("legendre_polynomial_p laguerre_polynomial_l"))
def polynomial(g: Draw, name: str) -> Any:
    return g.call(f"{name}.n_scalar", g.tensor(FLOAT, domain=UNIT), g.integer(0, 5))


@op("igamma igammac special_zeta")
def of_two_above_one(g: Draw, name: str) -> Any:
    domain = Domain(ABOVE_ONE.low, 8, soft=False)
    x = g.tensor(FLOAT, domain=domain)
    return g.call(name, x, g.partner(x, domain=domain), twin=False)


@op("mvlgamma")
def mvlgamma(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(FLOAT, domain=ABOVE_ONE), g.integer(1, 3))


@op("lstm_cell", gates=4)
@op("gru_cell", gates=3)
@op("rnn_tanh_cell rnn_relu_cell", gates=1)
def cell(g: Draw, name: str, gates: int) -> Any:
    x, width = g.tensor(FLOAT, 2, smallest=1), g.width(8)
    require(is_static(x.shape[1:]))
    states = [g.like((x.shape[0], width), x.dtype) for _ in range(1 + (gates == 4))]
    weights = [g.weight((gates * width, size), x.dtype) for size in (x.shape[1], width)]
    biases = [g.weight((gates * width,), x.dtype) for _ in range(2 * g.chance(0.6))]
    return g.call(name, x, states if gates == 4 else states[0], *weights, *biases)


@op("_weight_norm")
def weight_norm(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (2, 3), smallest=1, static=True)
    return g.call(name, x, g.weight((x.shape[0], *[1] * (x.rank - 1)), x.dtype), 0)


@op("rrelu")
def rrelu(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(FLOAT), g.option(0.125, 0.25), 0.5, False)


@op("reflection_pad1d replication_pad1d", dims=1)
@op("reflection_pad2d replication_pad2d", dims=2)
@op("reflection_pad3d replication_pad3d", dims=3)
def pad(g: Draw, name: str, dims: int) -> Any:
    x = g.tensor(FLOAT, (dims + 1, dims + 2), smallest=1)
    sizes = [least(size) for size in x.shape[: -dims - 1 : -1] for _ in range(2)]
    return g.call(name, x, [g.integer(0, min(size - 1, 2)) for size in sizes])


@op("_upsample_bilinear2d_aa _upsample_bicubic2d_aa")
def antialiased(g: Draw, name: str) -> Any:
    x, size = g.tensor(FLOAT, 4, smallest=1), (g.width(9), g.width(9))
    g.fits(*x.shape[:2], *size)
    return g.call(f"{name}.vec", x, size, g.flag(), None)


@op("_upsample_nearest_exact3d")
def nearest(g: Draw, name: str) -> Any:
    x, size = g.tensor(FLOAT, 5, smallest=1), (g.width(4), g.width(4), g.width(4))
    g.fits(*x.shape[:2], *size)
    return g.call(f"{name}.vec", x, size, None)


@op("max_unpool2d")
def unpool(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (3, 4), smallest=1, static=True)
    height, width = (2 * most(size) for size in x.shape[-2:])
    g.fits(*x.shape, 4)
    count = height * width // 4

    def places(rng: Any, n: int) -> Any:
        return rng.random((n // count, 4 * count)).argsort(1)[:, :count].ravel()

    return g.call(name, x, g.filled(x.shape, torch.int64, places), (height, width))


@op("index_reduce")
def index_reduce(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), smallest=1)
    dim, count = g.dim(x), g.width(6)
    source = g.like(resized(x.shape, dim % x.rank, count), x.dtype)
    how, index = g.pick(("amax", "amin", "mean", "prod")), g.index((count,), x.shape[dim])
    return g.call(name, x, dim, index, source, how, include_self=g.flag(True))


@op("put")
def put(g: Draw, name: str) -> Any:
    x, count = g.tensor(NUMBER, (1, 3), smallest=1), g.width(6)
    index = g.index((count,), x.shape[0], negative=True)
    return g.call(name, x, index, g.like((count,), x.dtype), True)


@op("mode")
def mode(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER, (1, 4), smallest=1)
    values, indices = g.call(name, x, g.dim(x), g.flag())
    g.builder.forget(indices)  # of which of equal elements is not said
    return values


@op("gradient")
def gradient(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 3), smallest=3)
    spacing, order = g.option(None, 0.5), g.option(1, 2)
    return g.call(f"{name}.scalarint", x, spacing=spacing, dim=g.dim(x), edge_order=order)


@op("combinations")
def combinations(g: Draw, name: str) -> Any:
    x = g.tensor(ranks=1, smallest=2, static=True)
    require(most(x.shape[0]) <= 9)
    return g.call(name, x, 2, g.flag())


@op("sum_to_size")
def sum_to_size(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 4), smallest=2)
    return g.call(name, x, resized(x.shape, g.integer(0, x.rank - 1), 1))


@op("hsplit vsplit dsplit")
def split(g: Draw, name: str) -> Any:
    return g.call(f"{name}.array", g.tensor(ranks=(3, 4), smallest=2), (1,))


_COPIES: dict[str, tuple[Any, ...]] = {
    "narrow_copy": (0, 1, 1),
    "slice_copy.Tensor": (-1, 1),
    "select_copy.int": (0, -1),
    "diagonal_copy": (1,),
    "unfold_copy": (-1, 2, 1),
    "transpose_copy.int": (0, -1),
    "unsqueeze_copy": (1,),
    "view_copy": ((-1,),),
    "split_with_sizes_copy": (),
    "unbind_copy.int": (),
}


@op(" ".join(name.partition(".")[0] for name in _COPIES))
def copy_of_a_view(g: Draw, name: str) -> Any:
    overload = next(each for each in _COPIES if each.partition(".")[0] == name)
    x = g.tensor(ranks=(2, 4), smallest=2, static=not _COPIES[overload])
    require(_COPIES[overload] or most(x.shape[0]) <= 6)
    sizes = [(1, x.shape[0] - 1)] if name.startswith("split") else _COPIES[overload]
    return g.call(overload, x, *sizes)
