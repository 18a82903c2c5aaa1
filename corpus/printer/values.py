"""A tensor as the expression that rebuilds it, bit for bit and with its strides."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from corpus.printer.syntax import invoke, number, sequence
from corpus.tensors import span

DATA_MARKER = b"opsift tensors 1"
MAX_LITERAL = 64
_MAX_NESTED = 24
_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_INFERRED = {torch.float32: float, torch.int64: int, torch.bool: bool}


@dataclass
class DataFile:
    """Raw little-endian tensors, one after another, behind a marker that names the format."""

    chunks: list[bytes] = field(default_factory=list)

    def add(self, flat: torch.Tensor) -> str:
        start = len(DATA_MARKER) + sum(map(len, self.chunks))
        self.chunks.append(flat.view(torch.uint8).numpy().tobytes())
        return f"load({start}, {len(self.chunks[-1])}, {flat.dtype})"

    def contents(self) -> bytes | None:
        return b"".join([DATA_MARKER, *self.chunks]) if self.chunks else None


def print_tensor(tensor: torch.Tensor, data: DataFile | None, *, keep_gaps: bool = False) -> str:
    """With `keep_gaps`, the memory between a sliced tensor's elements is kept too."""
    tensor = tensor.detach()
    if tensor.is_meta:
        return f'torch.empty({sequence(tensor.shape)}, dtype={tensor.dtype}, device="meta")'
    if tensor.layout != torch.strided:
        return f"{print_tensor(tensor.to_dense(), data)}.to_sparse(layout={tensor.layout})"
    tensor = tensor.resolve_conj()
    for base, suffix in _layouts(tensor):
        if not (keep_gaps and base.numel() > tensor.numel()):
            return _dense(base, data) + suffix
    layout = f"{sequence(tensor.shape)}, {sequence(tensor.stride())}"
    return f"{_dense(span(tensor), data)}.as_strided({layout})"


def _layouts(tensor: torch.Tensor) -> Iterator[tuple[torch.Tensor, str]]:
    """Contiguous tensors, each with the views that turn it into this one."""
    rank, strides = tensor.dim(), tensor.stride()
    if strides == torch.empty(tensor.shape, device="meta").stride():
        yield tensor, ""
    if not tensor.numel():
        return
    for name, wanted in (("channels_last", 4), ("channels_last_3d", 5)):
        if rank == wanted and not tensor.is_contiguous():
            layout = getattr(torch, name)
            if strides == torch.empty(tensor.shape, device="meta", memory_format=layout).stride():
                yield tensor.contiguous(), f".contiguous(memory_format={layout})"
    core = tensor[tuple(slice(None) if step else slice(1) for step in strides)]
    by_stride = sorted(range(rank), key=lambda dim: (-strides[dim], core.shape[dim] == 1))
    for order in (list(range(rank)), by_stride):
        if (found := _enclosing(core.permute(order))) is None:
            continue
        shape, slices = found
        back = [order.index(dim) for dim in range(rank)]
        # Gaps repeat an element, so that a constant tensor stays constant.
        base = core[(0,) * rank].expand(shape).clone(memory_format=torch.contiguous_format)
        view = base[slices].permute(back).copy_(core)
        suffix = _slice_text(slices) + _permute_text(back)
        if core.shape != tensor.shape:
            view, suffix = view.expand(tensor.shape), suffix + invoke(".expand", tensor.shape).text
        if view.stride() == strides:
            yield base, suffix


def _enclosing(part: torch.Tensor) -> tuple[list[int], tuple[slice, ...]] | None:
    """The shape of a contiguous tensor of which `part` is a slice, and that slice."""
    shape, slices = list(part.shape), [slice(None)] * part.dim()
    moving = [dim for dim in range(part.dim()) if part.shape[dim] > 1]
    for at, dim in enumerate(moving):
        size, stride = part.shape[dim], part.stride(dim)
        unit, step = (1, stride) if dim == moving[-1] else (stride, 1)
        shape[dim], rest = divmod(part.stride(moving[at - 1]), unit) if at else (size * step, 0)
        reach = (size - 1) * step + 1
        if rest or shape[dim] < reach:
            return None
        stop = None if shape[dim] <= size * step else reach
        slices[dim] = slice(None, stop, step if step > 1 else None)
    return shape, tuple(slices)


def _slice_text(slices: Sequence[slice]) -> str:
    entries = [f":{each.stop or ''}" + (f":{each.step}" if each.step else "") for each in slices]
    while entries and entries[-1] == ":":
        entries.pop()
    return f"[{', '.join(entries)}]" if entries else ""


def _permute_text(order: list[int]) -> str:
    moved = [dim for dim, source in enumerate(order) if dim != source]
    if len(moved) == 2:
        return ".t()" if len(order) == 2 else invoke(".transpose", moved).text
    return invoke(".permute", order).text if moved else ""


def _bits(flat: torch.Tensor) -> torch.Tensor:
    return flat.view(_BITS.get(flat.element_size(), torch.int64))


def _dense(tensor: torch.Tensor, data: DataFile | None) -> str:
    flat = tensor.contiguous().as_strided((tensor.numel(),), (1,))
    shape, dtype = tuple(tensor.shape), tensor.dtype
    reshape = "" if len(shape) == 1 else invoke(".reshape", shape or ["()"]).text
    if shape and (text := _constant(flat, shape)):
        return text
    if text := _arange(flat):
        return text + reshape
    if data is not None and len(flat) > MAX_LITERAL:
        return data.add(flat) + reshape
    texts = _numbers(flat)
    if texts is None and flat.is_complex():
        pairs = _dense(torch.view_as_real(flat).reshape(*shape, 2), data)
        return f"torch.view_as_complex({pairs})"
    if texts is None:  # NaNs with a payload, and dtypes without literals
        return f"{_dense(_bits(flat), None)}.view({dtype}){reshape}"
    keywords = {} if dtype in _INFERRED else {"dtype": dtype}
    if len(flat) <= _MAX_NESTED:
        return invoke("torch.tensor", [_nested(texts, shape)], keywords).text
    return invoke("torch.tensor", [_nested(texts, (len(flat),))], keywords).text + reshape


def _constant(flat: torch.Tensor, shape: tuple[int, ...]) -> str | None:
    if flat.is_complex() or not bool((_bits(flat) == _bits(flat[:1])).all()):
        return None
    texts = _numbers(flat[:1]) if len(flat) else ["0"]
    if texts is None:
        return None
    for name, spellings in (("zeros", ("0", "0.0", "False")), ("ones", ("1", "1.0", "True"))):
        if texts[0] in spellings:
            keywords = {} if flat.dtype == torch.float32 else {"dtype": flat.dtype}
            return invoke(f"torch.{name}", shape, keywords).text
    if len(flat) == 1:
        return None
    if flat.is_floating_point() and torch.finfo(flat.dtype).max < abs(_parsed(texts[0])) < math.inf:
        texts = [number(flat[0].item())]  # `full` refuses a number that only rounds into range
    keywords = {} if flat.dtype in _INFERRED else {"dtype": flat.dtype}
    return invoke("torch.full", [sequence(shape), texts[0]], keywords).text


def _arange(flat: torch.Tensor) -> str | None:
    if len(flat) < 4 or flat.is_complex() or flat.dtype == torch.bool:
        return None
    start, second, third = flat[:3].tolist()
    step = second - start
    if (
        third - second != step
        or not step
        or start % 1
        or step % 1
        or abs(start) + abs(step) > 2**31
    ):
        return None
    bounds = [int(start), int(start + step * len(flat)), int(step)]
    if not torch.equal(_bits(torch.arange(*bounds).to(flat.dtype)), _bits(flat)):
        return None
    bounds = bounds if step != 1 else bounds[:2] if start else bounds[1:2]
    cast = {torch.int64: "", torch.float32: ".float()"}.get(flat.dtype, f".to({flat.dtype})")
    return invoke("torch.arange", bounds).text + cast


def _parsed(text: str) -> float:
    return float(text.replace("torch.", ""))


def _numbers(flat: torch.Tensor) -> list[str] | None:
    """For each element, the shortest decimal that reads back as it. None if one has none."""
    if flat.is_complex() or (flat.is_floating_point() and flat.element_size() == 1):
        return None
    if not flat.is_floating_point():
        return [repr(each) for each in flat.tolist()]
    values: list[Any] = flat.tolist()
    chosen, left = list(values), torch.arange(len(flat))
    for digits in (17,) if flat.dtype == torch.float64 else range(1, 10):
        tried = [
            float(f"{values[at]:.{digits}g}") if math.isfinite(values[at]) else values[at]
            for at in left.tolist()
        ]
        same = _bits(torch.tensor(tried, dtype=flat.dtype)) == _bits(flat)[left]
        for at, value in zip(left.tolist(), tried, strict=True):
            chosen[at] = value
        left = left[~same]
        if not len(left):
            break
    texts = [number(each) for each in chosen]
    back = torch.tensor([_parsed(text) for text in texts], dtype=flat.dtype)
    return texts if torch.equal(_bits(back), _bits(flat)) else None


def _nested(texts: list[str], shape: tuple[int, ...]) -> str:
    if not shape:
        return texts[0]
    if len(shape) == 1:
        return f"[{', '.join(texts)}]"
    size = len(texts) // shape[0]
    rows = (_nested(texts[at : at + size], shape[1:]) for at in range(0, len(texts), size))
    return f"[{', '.join(rows)}]"
