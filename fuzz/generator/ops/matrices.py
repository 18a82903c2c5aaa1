"""Linear algebra. A matrix that gets inverted is made well conditioned."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import UNIT
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import least
from fuzz.generator.table import op


def _regular(g: Draw, like: Value | None = None, symmetric: bool = False) -> Value:
    """Its diagonal is heavy and positive, with no two entries alike."""
    size = g.integer(1, 5) if like is None else like.shape[-2]
    require(isinstance(size, int) and size <= 8)
    batch = like.shape[:-2] if like else g.shape((0, 1), smallest=1)
    n = least(size)

    def fill(rng: np.random.Generator, count: int) -> np.ndarray:
        noise = rng.uniform(-1, 1, (count // n**2, n, n)).round(2) / n
        noise = (noise + noise.swapaxes(1, 2)) / 2 if symmetric else noise
        return (noise + np.diag(np.arange(n) / 2 + 1.5)).round(3).ravel()

    return g.filled((*batch, n, n), like.dtype if like else g.dtype(FLOAT), fill)


@op("linalg_inv linalg_det linalg_slogdet logdet linalg_svdvals linalg_pinv linalg_qr linalg_cond")
@op("linalg_lu linalg_matrix_exp cholesky_inverse")
@op("linalg_cholesky linalg_eigvalsh", symmetric=True)
def of_a_matrix(g: Draw, name: str, symmetric: bool = False) -> Any:
    upper = {"upper": g.flag()} if "cholesky" in name else {}
    name += ".atol_rtol_float" if name == "linalg_pinv" else ""
    return g.call(name, _regular(g, symmetric=symmetric), **upper)


@op("linalg_solve linalg_solve_triangular cholesky_solve")
def solve(g: Draw, name: str) -> Any:
    right = g.tensor(FLOAT, (2, 3), smallest=1)
    matrix = _regular(g, right)
    if name == "linalg_solve_triangular":
        return g.call(name, matrix, right, upper=g.chance(0.5), unitriangular=g.flag())
    return g.call(name, *((matrix, right) if name == "linalg_solve" else (right, matrix, g.flag())))


@op("linalg_matrix_power")
def matrix_power(g: Draw, name: str) -> Any:
    return g.call(name, _regular(g), g.pick((2, 0, 1, 3, -1, -2)))


@op("linalg_multi_dot")
def multi_dot(g: Draw, name: str) -> Any:
    chain = [g.tensor(FLOAT, 2)]
    for _ in range(g.integer(1, 3)):
        chain.append(g.like((chain[-1].shape[1], g.width(8)), chain[0].dtype))
    return g.call(name, chain)


@op("linalg_matrix_norm")
def matrix_norm(g: Draw, name: str) -> Any:
    x, order = g.tensor(FLOAT, (2, 4), smallest=1), g.pick(("fro", 1, -1, math.inf, -math.inf))
    return g.call(f"{name}.str_ord" if order == "fro" else name, x, order, g.dims(x, 2), g.flag())


@op("linalg_norm norm")
def norm(g: Draw, name: str) -> Any:
    x, order = g.tensor(FLOAT, (1, 4), smallest=1), g.pick((2, 1, math.inf, 3))
    overload = "norm.ScalarOpt_dim" if name == "norm" else name
    return g.call(overload, x, order, (g.dim(x),), g.flag())


@op("dist")
def dist(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, smallest=1)
    return g.call(name, x, g.partner(x), g.option(2, 1, 3))


@op("cov corrcoef")
def covariance(g: Draw, name: str) -> Any:
    x = g.tensor(FLOAT, (1, 2), smallest=3)
    g.fits(x.shape[0], x.shape[0])
    return g.call(name, x, **({"correction": g.option(1, 0)} if name == "cov" else {}))


@op("linalg_diagonal")
def diagonal(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(ranks=(2, 4)), offset=g.option(0, 1, -1))


@op("linalg_vander vander")
def vander(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(FLOAT, 1, UNIT), N=g.integer(2, 4))


@op("linalg_householder_product")
def householder(g: Draw, name: str) -> Any:
    x = _regular(g)
    return g.call(name, x, g.like(x.shape[:-1], x.dtype, UNIT))
