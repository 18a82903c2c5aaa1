"""Ops that copy elements to new places: joining, repeating, flipping and padding."""

from __future__ import annotations

from typing import Any

from fuzz.generator.builder import Value
from fuzz.generator.choices import require
from fuzz.generator.draw import ANY, FLOAT, NUMBER, Draw
from fuzz.generator.sizes import Shape, Size, least, product, resized
from fuzz.generator.table import COMMON, CORE, op


def _pieces(g: Draw, x: Value, dim: int | None) -> list[Value]:
    """Tensors to join, `x` among them. They may differ along `dim`."""

    def others(shape: Shape) -> Shape:
        return shape if dim is None or not shape else resized(shape, dim)

    peers = [
        y
        for y in reversed(g.builder.state.pool)
        if y.rank == x.rank and others(y.shape) == others(x.shape)
        if y.dtype == x.dtype or g.has("mixed")
    ]
    pieces = [x]
    for _ in range(g.pick((1, 1, 2, 1, 2, 3, 0))):
        if peers and g.chance(0.5):
            piece = g.pick(peers)
        else:
            shape = x.shape if dim is None or g.chance(0.4) else resized(x.shape, dim, g.size())
            piece = g.like(shape, g.dtype() if g.has("mixed", 0.3) else x.dtype)
        pieces.insert(g.integer(0, len(pieces)), piece)
    return pieces


@op("cat", 4 * CORE)
def cat(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dim = g.dim(x)
    pieces = _pieces(g, x, dim)
    if g.has("empty", 0.2):  # `cat` skips an empty vector, whatever the others' rank
        pieces.insert(g.integer(0, len(pieces)), g.new((0,), x.dtype))
    return g.call(name, pieces, dim)


@op("stack", CORE)
def stack(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (0, 4))
    return g.call(name, _pieces(g, x, None), g.signed(g.integer(0, x.rank), x.rank + 1))


@op("hstack vstack dstack column_stack")
def stack_along(g: Draw, name: str) -> Any:
    return g.call(name, _pieces(g, g.tensor(ANY, (0, 3)), None))


@op("block_diag cartesian_prod meshgrid")
def combine(g: Draw, name: str) -> Any:
    rank = 2 if name == "block_diag" else 1
    x = g.tensor(NUMBER, rank, smallest=1)
    y = g.like(tuple(g.width(4) for _ in range(rank)), x.dtype)
    if name == "meshgrid":
        return g.call("meshgrid.indexing", [x, y], indexing=g.option("ij", "xy"))
    return g.call(name, [x, y])


@op("repeat", CORE)
@op("tile", COMMON)
def repeat(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (0, 4))
    count = g.integer(1, x.rank + 1) if name == "tile" else max(x.rank + g.chance(0.25), 1)
    times = [0 if g.has("empty", 0.1) else g.pick((1, 2, 1, 3)) for _ in range(count)]
    g.fits(*x.shape, *times)
    return g.call(name, x, times)


@op("repeat_interleave", 2 * COMMON)
def repeat_interleave(g: Draw, name: str) -> Any:
    x = g.tensor()
    dim = g.dim(x) if x.rank and g.chance(0.65) else None
    if g.has("data-dependent", 0.6):
        counts = g.index((product(x.shape) if dim is None else x.shape[dim],), 3)
        return g.call_opaque(f"{name}.self_Tensor", x, counts, dim)
    return g.call(f"{name}.self_int", x, g.pick((2, 3, 1, 4)), dim)


@op("flip", CORE)
def flip(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    return g.call(name, x, g.dims(x))


@op("fliplr flipud")
def flip_matrix(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(ANY, (2, 5)))


@op("roll", 2 * COMMON)
def roll(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (1, 5))
    dims = () if g.chance(0.2) else g.dims(x)
    return g.call(name, x, [g.pick((1, -1, 2, -3, 0, 7, -40)) for _ in dims or "a"], dims)


@op("rot90")
def rot90(g: Draw, name: str) -> Any:
    x = g.tensor(ANY, (2, 5))
    return g.call(name, x, g.option(1, 2, 3, -1, 4), g.dims(x, 2))


@op("tril triu", COMMON)
def triangle(g: Draw, name: str) -> Any:
    return g.call(name, g.tensor(ANY, (2, 5)), g.option(0, 1, -1, 2, -3, 50))


@op("diag", ranks=(1, 2))
@op("diagflat diag_embed", ranks=(1, 3))
def onto_diagonal(g: Draw, name: str, ranks: tuple[int, int]) -> Any:
    x = g.tensor(ANY, ranks)
    g.fits(*x.shape, product(x.shape) if name == "diagflat" else x.shape[-1])
    dims = g.sample(range(x.rank + 1), 2) if name == "diag_embed" and g.flag() else ()
    return g.call(name, x, g.option(0, 1, -1, 2), *dims)


def _margins(g: Draw, sizes: Shape, low: int, slack: int | None) -> list[int]:
    """Padding before and after each dim, last dim first, at most its size less `slack`."""

    def widest(size: Size) -> int:
        return 3 if slack is None else min(3, least(size) - slack)

    return [g.integer(low, widest(size)) for size in reversed(sizes) for _ in "ab"]


@op("pad", CORE)
@op("constant_pad_nd")
def pad(g: Draw, name: str) -> Any:
    mode = g.option("constant", "reflect", "replicate", "circular") if name == "pad" else "constant"
    if mode != "constant":
        x = g.tensor(FLOAT, (2, 5), smallest=1)
        count = g.pick([n for n in (x.rank - 1, x.rank - 2) if 1 <= n <= 3])
        slack = {"reflect": 1, "circular": 0}.get(mode)
        return g.call(name, x, _margins(g, x.shape[-count:], 0, slack), mode)
    x = g.tensor(ANY, (1, 5))
    margins = _margins(g, x.shape[-g.integer(1, min(x.rank, 3)) :], -g.has("special", 0.4), None)
    if name == "constant_pad_nd":
        return g.call(name, x, margins, g.number(x))
    return g.call(name, x, margins, mode, g.option(None, float(g.number(x))))


@op("pixel_shuffle pixel_unshuffle")
def pixel_shuffle(g: Draw, name: str) -> Any:
    factor = g.pick((2, 3, 1))
    sizes = [g.width(3) for _ in range(3)]
    scales = (factor**2, 1, 1) if name == "pixel_shuffle" else (1, factor, factor)
    shape = (g.size() or 1, *(a * b for a, b in zip(sizes, scales, strict=True)))
    return g.call(name, g.like(shape, g.dtype()), factor)


@op("channel_shuffle")
def channel_shuffle(g: Draw, name: str) -> Any:
    x = g.tensor(NUMBER, (3, 4), smallest=1)
    channels = x.shape[1]
    require(isinstance(channels, int))
    return g.call(name, x, g.pick([n for n in (2, 3, 4, 1) if least(channels) % n == 0]))
