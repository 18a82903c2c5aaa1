"""Complex numbers, FFTs and their windows. Other ops never pick a complex value up by chance."""

from __future__ import annotations

from typing import Any

import torch

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.data import MODERATE, POSITIVE
from fuzz.generator.draw import FLOAT, Draw
from fuzz.generator.sizes import least
from fuzz.generator.table import COMMON, CORE, op, recipe

_FULL = (torch.float32, torch.float64)


def _real(g: Draw, ranks: tuple[int, int] = (1, 4)) -> Value:
    x = g.tensor(FLOAT, ranks, MODERATE, smallest=1)
    require(x.dtype in _FULL)
    return x


def _complex(g: Draw, ranks: tuple[int, int] = (1, 4)) -> Value:
    """One that an earlier call has made, one of two real values, or a new input."""
    made = [
        x for x in g.builder.state.unread if x.dtype.is_complex and ranks[0] <= x.rank <= ranks[1]
    ]
    if made and g.chance(0.85):
        return g.pick(made)
    if g.chance(0.5):
        with g.builder.attempt():
            x = _real(g, ranks)
            return g.call("complex", x, g.partner(x), twin=False)
    dtype = g.dtype(FLOAT)
    require(dtype in _FULL)
    return _new(g, g.shape(ranks, smallest=1), dtype.to_complex())


def _new(g: Draw, shape: Any, dtype: torch.dtype) -> Value:
    return g.filled(shape, dtype, lambda rng, n: rng.standard_normal((n, 2)).round(2) @ [1, 1j], 0)


@op("complex polar", COMMON, feature="complex")
def from_parts(g: Draw, name: str) -> Any:
    x = _real(g)
    return g.call(
        name, *((g.partner(x, domain=POSITIVE), x) if name == "polar" else (x, g.partner(x)))
    )


@op("view_as_complex", COMMON, feature="complex")
def view_as_complex(g: Draw, name: str) -> Any:
    return g.call(name, g.like((*g.shape((0, 3), smallest=1), 2), g.dtype(FLOAT)))


@op("real imag view_as_real", CORE, feature="complex")
@op("angle conj conj_physical resolve_conj isreal", COMMON, feature="complex")
def of_complex(g: Draw, name: str) -> Any:
    return g.call(name, _complex(g), twin=False)


@recipe(3 * CORE, "complex")
def complex_arithmetic(g: Draw) -> Any:
    z = _complex(g)
    if g.chance(0.4):
        other = (
            g.pick((2, 0.5j, 1.5 - 1j))
            if g.chance(0.3)
            else _new(g, g.broadcastable(z.shape), z.dtype)
        )
        name = g.pick(("mul", "add", "sub", "div"))
        alpha = {"alpha": 2} if name in ("add", "sub") and g.flag() else {}
        return g.call(f"{name}.Tensor", z, other, twin=False, **alpha)
    forms: list[tuple[Any, ...]] = [
        (name,) for name in ("abs", "abs", "neg", "exp", "sgn", "square")
    ]
    forms += [("sum.dim_IntList", (-1,)), ("mean.dim", (0,)), ("cumsum", 0), ("flip", (0,))]
    forms += [("transpose.int", 0, -1), ("select.int", -1, 0), ("clone",), ("add.Tensor", z)]
    name, *args = g.pick(forms)
    return g.call(name, z, *args, twin=False)


@op("fft_rfft fft_ihfft", COMMON, feature="complex", real=True)
@op("fft_fft fft_ifft fft_irfft fft_hfft", COMMON, feature="complex")
def transform(g: Draw, name: str, real: bool = False) -> Any:
    x = _real(g) if real or g.chance(0.3) else _complex(g)
    return g.call(
        name, x, g.option(None, 4, 7), g.option(-1, g.dim(x)), g.option(None, "ortho", "forward")
    )


@op("fft_rfft2 fft_rfftn", feature="complex", real=True)
@op("fft_fft2 fft_ifft2 fft_irfft2 fft_fftn fft_ifftn fft_irfftn", feature="complex")
def transform_of_several_dims(g: Draw, name: str, real: bool = False) -> Any:
    x = _real(g, (2, 4)) if real else _complex(g, (2, 4))
    return g.call(name, x, g.option(None, (4, 3)), g.dims(x, 2), g.option(None, "ortho"))


@op("stft", feature="complex")
def stft(g: Draw, name: str) -> Any:
    x, size = _real(g, (1, 2)), g.pick((4, 2, 8))
    require(least(x.shape[-1]) >= size)
    window = g.statistic((size,), x.dtype, POSITIVE)
    return g.call(name, x, size, g.option(size // 2, 1), None, window, g.flag(), None, True)


@op("fft_fftshift fft_ifftshift")
def shift(g: Draw, name: str) -> Any:
    x = g.tensor(ranks=(1, 4), smallest=1)
    return g.call(name, x, g.option(None, g.dims(x)))
