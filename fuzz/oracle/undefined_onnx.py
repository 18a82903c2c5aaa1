"""The elements of an ONNX node's results that the standard leaves open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from corpus.program import Call, schema
from corpus.program.eager import tensors_in
from fuzz.oracle.open_result import Undefined, does_not_fit


@dataclass(frozen=True)
class _Node:
    call: Call
    args: tuple[Any, ...]
    attributes: dict[str, Any]
    results: list[Tensor]

    def again(self, *args: Any) -> Tensor:
        """Its first result on other operands."""
        return tensors_in(schema.function(self.call.op)(*args, **self.attributes))[0]

    def everywhere(self, mask: Tensor | bool = True) -> Iterator[Undefined]:
        """The same mask for each result."""
        for at, each in enumerate(self.results):
            yield Undefined(at, torch.as_tensor(mask).expand(each.shape))

    @property
    def has_nan(self) -> bool:
        return any(each.isnan().any() for each in tensors_in(self.args))


Rule = Callable[[_Node], Iterator[Undefined]]
_RULES: dict[str, list[Rule]] = {}


def in_node(
    call: Call, args: tuple[Any, ...], kwargs: dict[str, Any], results: list[Tensor]
) -> Iterator[Undefined]:
    node = _Node(call, args, kwargs, results)
    return (each for rule in _RULES.get(call.operator, ()) for each in rule(node))


def _rule(operators: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for name in operators.split():
            _RULES.setdefault(name, []).append(rule)
        return rule

    return register


@_rule("RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial")
def _random(node: _Node) -> Iterator[Undefined]:
    for at, each in enumerate(node.results):
        yield Undefined(at, torch.ones_like(each, dtype=torch.bool), is_random=True)


@_rule("Dropout")
def _training(node: _Node) -> Iterator[Undefined]:
    if len(node.args) > 2 and node.args[2] is not None and bool(node.args[2]):
        yield from _random(node)


@_rule("Cast CastLike")
def _out_of_range(node: _Node) -> Iterator[Undefined]:
    """Only from a float. An integer that does not fit is defined to wrap."""
    source, dtype = node.args[0], node.results[0].dtype
    is_float = isinstance(source, Tensor) and source.is_floating_point()
    if is_float and not dtype.is_floating_point and dtype != torch.bool:
        yield Undefined(0, does_not_fit(source, dtype))


@_rule("Scatter ScatterElements ScatterND")
def _scattered(node: _Node) -> Iterator[Undefined]:
    data, indices, updates = node.args
    reduction = node.attributes.get("reduction", "none")
    if reduction == "none":
        # Where the first and the last write to an element are not the same, order decides.
        order = torch.arange(updates.numel(), dtype=torch.float64).reshape(updates.shape)
        by_tuple = node.call.operator == "ScatterND"
        axes = list(range(indices.dim() - 1)) if by_tuple else [node.attributes.get("axis", 0)]
        run = partial(node.again, torch.zeros_like(data, dtype=torch.float64))
        yield Undefined(0, run(indices, order) != run(indices.flip(axes), order.flip(axes)))
    elif reduction in ("max", "min") and node.has_nan:
        winner = 1.0 if reduction == "max" else -1.0
        yield Undefined(
            0, node.again(data.isnan() * winner, indices, updates.isnan() * winner) != 0
        )


# The standard defines these by comparisons, or by a maximum, and does not say where NaN falls.
@_rule(
    """Max Min Relu Clip Sign Shrink ThresholdedRelu HardSigmoid LeakyRelu PRelu Elu Selu Celu"""
)
def _nan_in_an_element(node: _Node) -> Iterator[Undefined]:
    if node.has_nan:
        yield from node.everywhere(
            reduce(torch.logical_or, map(torch.isnan, tensors_in(node.args)))
        )


@_rule("ReduceMax ReduceMin GlobalMaxPool")
def _nan_in_a_reduction(node: _Node) -> Iterator[Undefined]:
    if node.has_nan:
        winner = -1.0 if node.call.operator == "ReduceMin" else 1.0
        yield Undefined(0, node.again(node.args[0].isnan() * winner, *node.args[1:]) != 0)


@_rule("ArgMax ArgMin")
def _nan_among_candidates(node: _Node) -> Iterator[Undefined]:
    x, axis = node.args[0], node.attributes.get("axis", 0)
    if node.has_nan:
        mask = x.isnan().any(axis).reshape(node.results[0].shape)
        yield Undefined(0, mask, x.shape[axis], partial(_is_below, x.shape[axis]))


def _is_below(size: int, indices: Tensor) -> Tensor:
    return (indices >= 0) & (indices < size)


@_rule("TopK")
def _open_order(node: _Node) -> Iterator[Undefined]:
    """Ties are not open: the lower index comes first."""
    x, axis, shape = node.args[0], node.attributes.get("axis", -1), node.results[0].shape
    is_unsorted = not node.attributes.get("sorted", 1) and shape[axis] > 1
    mask = (x.isnan().any(axis, keepdim=True) | is_unsorted).expand(shape)
    yield from (Undefined(0, mask), Undefined(1, mask, x.shape[axis]))


@_rule("Hardmax")
def _nan_in_a_row(node: _Node) -> Iterator[Undefined]:
    nans, is_old = node.args[0].isnan(), int(node.call.op.split(".")[2]) < 13
    axis = node.attributes.get("axis", 1 if is_old else -1) % nans.dim()
    row = tuple(range(axis, nans.dim())) if is_old else axis  # it once flattened the rest
    yield from node.everywhere(nans.any(row, keepdim=True))


@_rule("MaxPool")
def _open_maximum(node: _Node) -> Iterator[Undefined]:
    """An index may point at any greatest element of its window, and at any if one is NaN."""
    from corpus.onnx.kernels import MaxPool

    x, best = node.args[0], node.results[0]
    if len(node.results) == 1 and not node.has_nan:
        return
    places, indices = map(torch.from_numpy, MaxPool.windows(tuple(x.shape), node.attributes))
    if places.shape[:-1] != best.shape:  # ONNX Runtime stood in, and counts windows otherwise
        yield from node.everywhere()
        return
    values, is_real = x.flatten()[places], places >= 0
    has_nan = (values.isnan() & is_real).any(-1)
    yield Undefined(0, has_nan)
    if len(node.results) > 1:
        is_valid = is_real & ((values == best.unsqueeze(-1)) | has_nan.unsqueeze(-1))

        def accepts(given: Tensor) -> Tensor:
            return (is_valid & (indices == given.unsqueeze(-1))).any(-1)

        yield Undefined(1, is_valid.sum(-1) > 1, x.numel(), accepts)


@_rule("AveragePool")
def _window_beyond_the_padding(node: _Node) -> Iterator[Undefined]:
    """The evaluator divides by the whole of such a window, and runtimes by the part inside."""
    named, sizes, result = node.attributes, node.args[0].shape[2:], node.results[0]
    if not named.get("count_include_pad"):  # the evaluator takes a NaN for padding
        planes = node.args[0].isnan().flatten(2).any(-1)
        yield Undefined(0, planes.reshape(*planes.shape, *[1] * len(sizes)).expand(result.shape))
    if not (named.get("ceil_mode") and named.get("count_include_pad")):
        return
    rank, mask = len(sizes), torch.zeros(result.shape, dtype=torch.bool)
    strides, dilations = (named.get(key, [1] * rank) for key in ("strides", "dilations"))
    pads = named.get("pads", [0] * 2 * rank)
    for dim, (size, kernel) in enumerate(zip(sizes, named["kernel_shape"], strict=True)):
        last = (result.shape[dim + 2] - 1) * strides[dim] + (kernel - 1) * dilations[dim]
        if last >= size + pads[dim] + pads[dim + rank]:
            mask.select(dim + 2, -1).fill_(True)
    yield Undefined(0, mask)


@_rule("QuantizeLinear")
def _nan_on_a_grid(node: _Node) -> Iterator[Undefined]:
    yield Undefined(0, node.args[0].isnan())


@_rule("DynamicQuantizeLinear")
def _no_range(node: _Node) -> Iterator[Undefined]:
    yield from node.everywhere(~node.args[0].isfinite().all())


@_rule("Attention")
def _infinite_scores(node: _Node) -> Iterator[Undefined]:
    """A row of them is NaN by the standard's function, and the evaluator takes it for masked."""
    if any(each.isinf().any() for each in node.args[:2]):
        yield Undefined(0, node.results[0] == 0)


@_rule("ReduceMean")
def _mean_of_nothing(node: _Node) -> Iterator[Undefined]:
    yield from node.everywhere(not node.args[0].numel())


@_rule("AffineGrid")
def _one_point_on_two_corners(node: _Node) -> Iterator[Undefined]:
    is_aligned = bool(node.attributes.get("align_corners"))
    yield from node.everywhere(is_aligned and 1 in node.results[0].shape[1:-1])
