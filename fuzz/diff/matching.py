"""Pairs the values of two versions of an ONNX model, by name and by what they are made of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch

from corpus.program import Call, Program, Ref
from fuzz.diff.errors import relative_error
from fuzz.diff.layers import Cutter

_MOST_BETWEEN = 64  # nodes between a value and the paired ones that it is made of
_BACK = "DequantizeLinear"
_FOLDED = ("Relu", "Clip")  # a quantiser's range can stand in for these
# The place of the result's scale among the operands. Its zero point follows.
_SCALED = {f"QLinear{op}": 6 for op in ("Conv", "MatMul", "Add", "Mul")} | {"QGemm": 7}


class Version(Cutter):
    def __init__(self, model: Program, named: Mapping[str, Ref]) -> None:
        super().__init__(model)
        self.names = {ref: name for name, ref in named.items()}
        self.readers: dict[Ref, list[Call]] = defaultdict(list)
        for call in model.calls:
            for ref in dict.fromkeys(call.refs()):
                self.readers[ref].append(call)

    @property
    def computed(self) -> list[Ref]:
        """The tensors that depend on the model's inputs."""
        calls = (call for call in self.model.calls if call.name in self.varying)
        return [ref for call in calls for ref in self.tensors_of(call)]

    def op(self, ref: Ref) -> str:
        op = self.calls[ref.name].operator
        return op.removeprefix("QLinear").removeprefix("Fused").replace("QGemm", "Gemm")

    def sources(self, ref: Ref, paired: Collection[Ref]) -> set[Ref] | None:
        """The nearest paired values that it is made of. None if they are far."""
        found, between = set(), [ref]
        for each in between:
            for read in self.calls[each.name].refs():
                if read in paired:
                    found.add(read)
                elif read.name in self.varying and read not in between:
                    between.append(read)
            if len(between) > _MOST_BETWEEN:
                return None
        return found

    def handed_on(self, ref: Ref) -> Ref:
        """Past a quantiser and its inverse, whose error belongs to the node before them."""
        there = self.readers[ref]
        back = self.readers[Ref(there[0].name)] if len(there) == 1 else []
        is_pair = [each.operator for each in (*there, *back)] == ["QuantizeLinear", _BACK]
        return Ref(back[0].name) if is_pair else ref

    def clipped(self, ref: Ref) -> Ref | None:
        """The result of its one reader, if that only limits its range."""
        readers = self.readers[ref]
        if [c.operator for c in readers] == [_BACK]:
            readers = self.readers[Ref(readers[0].name)]
        return (
            Ref(readers[0].name) if len(readers) == 1 and readers[0].operator in _FOLDED else None
        )

    def is_quantised(self, ref: Ref) -> bool:
        return self.calls[ref.name].operator in (_BACK, *_SCALED)

    def _grid(self, ref: Ref) -> list[Any]:
        call = self.calls[ref.name]
        at = _SCALED.get(call.operator, len(call.args))
        return [0 if each is None else self.trace[each] for each in call.args[at : at + 2]]

    def decoded(self, ref: Ref, value: torch.Tensor) -> torch.Tensor:
        """The numbers that a quantised node's integers stand for."""
        scale, zero, *_ = (*self._grid(ref), 0, 0)
        return (value.float() - zero) * scale if torch.is_tensor(scale) else value

    def encoded(self, ref: Ref, value: torch.Tensor) -> torch.Tensor:
        (scale, zero, *_), dtype = (*self._grid(ref), 0, 0), self.trace[ref].dtype
        if torch.is_tensor(scale):
            value = ((value / scale).round() + zero).clamp(*_limits(dtype))
        return value.to(dtype)


def _limits(dtype: torch.dtype) -> tuple[int, int]:
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max


def pairs(first: Version, second: Version, given: Mapping[Ref, Ref]) -> dict[Ref, Ref]:
    """For values of the first, their counterparts. `given` pairs the inputs."""
    found, free = dict(given), defaultdict(list)
    taken = set(found.values())
    for ref in second.computed:
        value = second.decoded(ref, second.trace[ref])
        free[value.shape, value.is_floating_point()].append(ref)
    for ref in first.computed:
        value, sources = first.trace[ref], first.sources(ref, found)
        alike = free[value.shape, value.is_floating_point()]
        wanted = {found[each] for each in sources or ()}
        other = next(_counterparts(first, ref, second, alike, wanted, taken), None)
        if other is not None and ref not in found:
            last, clipped = second.handed_on(other), first.clipped(ref)
            is_folded = clipped and second.is_quantised(last) and not second.clipped(last)
            taken.add(found.setdefault(clipped if clipped and is_folded else ref, last))
            alike[:] = [each for each in alike if each not in (other, last)]
    return found


def _counterparts(
    first: Version, ref: Ref, second: Version, alike: list[Ref], wanted: set[Ref], taken: set[Ref]
) -> Iterator[Ref]:
    """The likeliest first: the same op by name, then by its operands, then any op by name."""
    name, node = first.names[ref], first.calls[ref.name].origin
    same_op = [each for each in alike if second.op(each) == first.op(ref)]

    def is_named(other: Ref) -> bool:
        has_the_name = second.names[other].removesuffix("_quantized") == name
        return has_the_name or (second.calls[other.name].origin, other.item) == (node, ref.item)

    def is_related(other: Ref) -> bool:
        return bool(wanted & (second.sources(other, taken) or wanted))

    def distance(other: Ref) -> float:
        return relative_error(second.decoded(other, second.trace[other]), first.trace[ref])

    yield from filter(is_related, filter(is_named, same_op))
    yield from sorted(
        (each for each in same_op if second.sources(each, taken) == wanted), key=distance
    )
    yield from filter(is_related, filter(is_named, alike))
    if ref in first.model.outputs and len(first.model.outputs) == len(second.model.outputs):
        other = second.model.outputs[first.model.outputs.index(ref)]
        yield from [other] if other in second.names and other.name in second.calls else []
