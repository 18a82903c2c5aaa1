"""The elements of a call's results that have no single right answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, schema
from corpus.program.eager import tensors_in
from corpus.program.facts import facts, plain_name
from corpus.tensors import addresses, is_plain, same
from fuzz.oracle.open_result import Undefined, does_not_fit
from fuzz.oracle.quirks import QUIRKS, Quirk
from fuzz.oracle.undefined_onnx import in_node

Rule = Callable[[dict[str, Any], list[Tensor]], Iterator[Undefined]]


def undefined_in(
    call: Call,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    results: list[Tensor],
    unwritten: dict[str, Tensor],
) -> tuple[Undefined, ...]:
    """`unwritten` has the arguments that the call wrote to, as they were before."""
    if call.namespace == "onnx" and results:
        return tuple(each for each in in_node(call, args, kwargs, results) if each.mask.any())
    if call.namespace != "aten" or not results or not results[0].numel():
        return ()
    if not all(map(is_plain, (*tensors_in(args), *results))):
        return ()
    named = schema.named_args(replace(call, args=args, kwargs=kwargs))
    rules: list[Rule] = [RULES[rule]] if (rule := facts(call.op).undefined) else []
    if _is_random(call, named):
        rules.append(_drawn)
    elif _overlaps(call, named):
        rules.append(_everything)
    if named.get("dtype") is not None or facts(call.op).casts:
        rules.append(_out_of_range)
    named |= unwritten
    return tuple(each for rule in rules for each in rule(named, results) if each.mask.any())


def _is_random(call: Call, named: dict[str, Any]) -> bool:
    if torch.Tag.nondeterministic_seeded not in schema.function(call.op).tags:  # type: ignore[attr-defined]
        return False
    switches = (named.get(name) for name in ("train", "training", "dropout_p"))
    return all(each is None or each for each in switches)  # `native_dropout` takes None for on


def _overlaps(call: Call, named: dict[str, Any]) -> bool:
    """Whether a write's result depends on the order in which its elements are visited."""
    targets = [each.name for each in schema.parameters(call.op) if each.written]
    for target in tensors_in([named[name] for name in targets]):
        if any(n > 1 and step == 0 for n, step in zip(target.shape, target.stride(), strict=True)):
            return True
        for source in tensors_in([arg for name, arg in named.items() if name not in targets]):
            if source.untyped_storage().data_ptr() != target.untyped_storage().data_ptr():
                continue
            read, write = addresses(source), addresses(target)
            in_step = torch.Tag.pointwise in schema.function(call.op).tags  # type: ignore[attr-defined]
            in_step = (in_step or plain_name(call.operator) == "copy") and torch.equal(read, write)
            if not in_step and torch.isin(read, write).any():
                return True
    return False


def _all(tensor: Tensor) -> Tensor:
    return torch.ones_like(tensor, dtype=torch.bool)


def _everything(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    return (Undefined(at, _all(each)) for at, each in enumerate(results))


def _drawn(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    return (replace(each, is_random=True) for each in _everything(named, results))


def _pointed_at(source: Tensor, dim: int, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The elements that the indices name, and which of the indices are in range."""
    inside = indices.clamp(0, source.shape[dim] - 1)
    return source.gather(dim, inside), inside == indices


def _points_at(source: Tensor, dim: int, values: Tensor) -> Callable[[Tensor], Tensor]:
    """Tells the indices that name an element equal to `values`, which has the source's dims."""
    source, values = source.clone(), values.clone()

    def accepts(indices: Tensor) -> Tensor:
        found, is_inside = _pointed_at(source, dim, indices.reshape(values.shape))
        return (same(found, values) & is_inside).reshape(indices.shape)

    return accepts


def _out_of_range(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """A float that the integer dtype cannot hold, NaN included."""
    result = results[0]
    keys = ("src", "value", "fill_value", "self")
    source = next((named[key] for key in keys if key in named), None)
    if isinstance(source, float):
        source = torch.tensor(source, dtype=torch.float64)
    if not isinstance(source, Tensor) or not source.is_floating_point():
        return
    if result.is_floating_point() or result.is_complex() or result.dtype == torch.bool:
        return
    outside = does_not_fit(source, result.dtype)
    elementwise = outside.shape == result.shape and "dim" not in named
    yield Undefined(0, outside if elementwise else _all(result) & outside.any())


def _sorting_ties(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    source, dim, indices = named["self"], named["dim"], results[-1]
    if named.get("stable") or source.dim() == 0:
        return
    size = source.shape[dim]
    if not named.get("sorted", True) and indices.shape[dim] > 1:
        kept, chosen = source.clone(), results[0].clone()

        def is_chosen(given: Tensor) -> Tensor:
            found, is_inside = _pointed_at(kept, dim, given)
            ordered, order = found.sort(dim)
            return (
                same(ordered, chosen.sort(dim).values).gather(dim, order.argsort(dim)) & is_inside
            )

        yield Undefined(0, _all(indices))
        yield Undefined(1, _all(indices), size, is_chosen, distinct=dim)
        return
    descending = named.get("descending", named.get("largest"))
    ordered = source.sort(dim, descending).values.movedim(dim, -1)
    pairs = same(ordered[..., 1:], ordered[..., :-1])
    tied = torch.nn.functional.pad(pairs, (1, 0)) | torch.nn.functional.pad(pairs, (0, 1))
    tied = tied[..., : indices.shape[dim]].movedim(-1, dim)
    accepts = _points_at(source, dim, source.gather(dim, indices))
    yield Undefined(len(results) - 1, tied, size, accepts, distinct=dim)


def _unsorted(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """Where a search ends then depends on how it halves the sequence."""
    sequence = named["sorted_sequence" if "sorted_sequence" in named else "boundaries"]
    if (sorter := named.get("sorter")) is not None:
        sequence = sequence.gather(-1, sorter)
    if sequence.dim() and not same(sequence, sequence.sort().values).all():
        yield from _everything(named, results)


def _selection_ties(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    source = named["self"]
    if not source.numel() and not source.is_floating_point():  # its median is a NaN, cast to it
        yield from _everything(named, results)
    elif len(results) == 2 and source.dim():
        dim = named["dim"]
        chosen = results[0] if named["keepdim"] else results[0].unsqueeze(dim)
        tied = same(source, chosen).sum(dim, keepdim=named["keepdim"]) > 1
        yield Undefined(1, tied, source.shape[dim], _points_at(source, dim, chosen))


def _commonest(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """Eager sorts with `<`, which gives a NaN no place."""
    has_nan = named["self"].isnan().any(named["dim"], keepdim=named["keepdim"])
    yield from (Undefined(at, has_nan) for at in range(len(results)))
    for each in _selection_ties(named, results):
        yield replace(each, mask=each.mask & ~has_nan)


def _running_ties(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    source, dim = named["self"], named["dim"]
    if source.dim():
        values, indices = results
        # Eager names the last of equal extremes, so it was a tie if the one before was as good.
        before = values.gather(dim, (indices - 1).clamp_min(0))
        tied, is_equal = (indices > 0) & same(before, values), _points_at(source, dim, values)
        here = torch.ones_like(indices).cumsum(dim) - 1
        yield Undefined(1, tied, source.shape[dim], lambda given: is_equal(given) & (given <= here))


def _repeated_writes(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """Several values written to one element. The same call adds 1 to zeros wherever it writes."""
    source = next((named[key] for key in ("src", "values", "source") if key in named), None)
    if source is None or source.numel() <= 1 or named.get("accumulate") or named.get("reduce"):
        return
    zeros, index = torch.zeros(results[0].shape), named.get("index", source)
    if "indices" in named:
        counts = torch.ops.aten.index_put(zeros, named["indices"], torch.ones(()), True)
    elif "dim" not in named:
        counts = zeros.put(index, torch.ones(index.shape), True)
    elif "src" in named:
        counts = zeros.scatter_add(named["dim"], index, torch.ones(index.shape))
    else:
        counts = zeros.index_add(named["dim"], index, torch.ones(source.shape))
    yield Undefined(0, counts > 1)


def _unpooled_twice(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """A pool gives equal values for equal indices. Of unequal ones, any may be written last."""
    start = -len(named["output_size"])
    result, values = results[0].flatten(start), named["self"].flatten(start)
    indices = named["indices"].reshape(values.shape)
    lost = (~same(result.gather(-1, indices), values)).float()
    counts = torch.zeros(result.shape).scatter_add(-1, indices, lost)
    yield Undefined(0, counts.view(results[0].shape) > 0)


def _stray_indices(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    """No pool gives an index outside its window. The CPU follows one, and a GPU never sees it."""
    rank = len(named["kernel_size"])
    rank = rank if rank > 1 else max(2, named["self"].dim() - 2)
    rest, is_stray = named["indices"], False
    for dim in range(-1, -rank - 1, -1):
        size, stride, padding, dilation = (
            [*(named[key] or named["kernel_size"])] * rank
            for key in ("kernel_size", "stride", "padding", "dilation")
        )
        length = named["self"].shape[dim]
        starts = torch.arange(rest.shape[dim]).reshape(-1, *[1] * (-dim - 1)) * stride[dim]
        inside, rest = rest % length - starts + padding[dim], rest // length
        is_in = (inside >= 0) & (inside < size[dim] * dilation[dim]) & (inside % dilation[dim] == 0)
        is_stray |= not is_in.all()
    if is_stray or rest.any():
        yield from _everything(named, results)


def _wide_shift(named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    amount = torch.as_tensor(named["other"]).long()
    outside = (amount < 0) | (amount >= 8 * results[0].element_size())
    yield Undefined(0, outside.expand(results[0].shape))


def _quirk(quirk: Quirk, named: dict[str, Any], results: list[Tensor]) -> Iterator[Undefined]:
    yield Undefined(0, torch.as_tensor(quirk(named, results[0])).expand(results[0].shape))


# By the names that the table of op facts gives them.
RULES: dict[str, Rule] = {
    "everything": _everything,
    "sorting ties": _sorting_ties,
    "selection ties": _selection_ties,
    "commonest": _commonest,
    "running ties": _running_ties,
    "repeated writes": _repeated_writes,
    "unpooled twice": _unpooled_twice,
    "unsorted": _unsorted,
    "stray indices": _stray_indices,
    "wide shift": _wide_shift,
    **{name: partial(_quirk, quirk) for name, quirk in QUIRKS.items()},
}
