"""Gives a graph's outputs the strides and the sharing of memory that they were traced with.

Native code returns contiguous tensors of their own. But AOTAutograd rebuilds views from their
strides, and saves many views for the backward pass, such as each weight's transpose. So the native
graph returns only the tensors that own memory, with their dims in the order of that memory, and a
second graph makes views of them. That one computes and copies nothing.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from compiler.frontend.torch_internals import Operator, example_size

aten = torch.ops.aten


def _memory_order(traced: torch.Tensor) -> tuple[list[int], bool]:
    """The dims from the outermost, and whether they fill their memory without gaps or overlaps."""
    shape, strides = ([example_size(n) for n in ns] for ns in (traced.shape, traced.stride()))
    long = [dim for dim, size in enumerate(shape) if size > 1]
    ranked = sorted(long, key=lambda dim: -strides[dim])
    step, is_dense = 1, True
    for dim in reversed(ranked):
        step, is_dense = step * shape[dim], is_dense and strides[dim] == step
    remaining = iter(ranked)
    return [next(remaining) if dim in long else dim for dim in range(len(shape))], is_dense


def _viewed(node: fx.Node) -> fx.Node | None:
    """The node that `node` is a view of."""
    source = node.args[0] if node.op == "call_function" and node.args else None
    if not isinstance(source, fx.Node):
        return None
    if node.target is operator.getitem:
        return source if _viewed(source) else None
    is_view = isinstance(node.target, Operator) and node.target.is_view
    return source if is_view or node.target is aten._unsafe_view.default else None


def _can_be_remade(node: fx.Node) -> bool:
    """Whether `node` is a view into memory that will be laid out as it was traced."""
    owner = node
    while (source := _viewed(owner)) is not None:
        owner = source
    return owner is not node and (owner.op == "placeholder" or _memory_order(owner.meta["val"])[1])


def split_off_views(module: fx.GraphModule) -> tuple[fx.GraphModule, Callable[..., Any]]:
    """The graph to compile, and a function from its inputs and results to `module`'s outputs."""
    native, views = fx.Graph(), fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    native.graph_copy(module.graph, copies)
    inputs, results = views.placeholder("inputs"), views.placeholder("results")
    positions = {node: i for i, node in enumerate(module.graph.find_nodes(op="placeholder"))}
    computed: list[fx.Node] = []
    made: dict[fx.Node, fx.Node] = {}

    def from_native_code(node: fx.Node) -> fx.Node:
        result = views.call_function(operator.getitem, (results, len(computed)))
        traced = node.meta.get("val")
        order = _memory_order(traced)[0] if isinstance(traced, torch.Tensor) else []
        if order == sorted(order):
            computed.append(copies[node])
            return result
        computed.append(native.call_function(aten.permute.default, (copies[node], order)))
        back = [order.index(dim) for dim in range(len(order))]
        # Detached, because autograd forbids writes to an output that it takes for a view.
        return views.call_method("detach", (views.call_method("permute", (result, back)),))

    def make(node: fx.Node) -> fx.Node:
        if node not in made:
            if node in positions:
                made[node] = views.call_function(operator.getitem, (inputs, positions[node]))
            elif _can_be_remade(node):
                made[node] = views.node_copy(node, make)
            else:
                made[node] = from_native_code(node)
        return made[node]

    views.output(list(fx.map_arg(module.graph.output_node().args[0], make)))  # type: ignore[arg-type]
    native.output(computed)
    return fx.GraphModule(module, native), fx.GraphModule({}, views).forward
