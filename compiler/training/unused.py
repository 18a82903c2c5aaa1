"""The backward pass when some outputs of the forward were not used.

AOTAutograd passes zeros as their gradients. Eager skips their part of the backward pass. That
differs: a weight that feeds only such an output keeps a gradient of None, so an optimiser leaves it
alone, and no zero meets an infinity to make a NaN.
"""

from collections.abc import Collection

import torch
from torch import fx

from compiler.frontend.torch_internals import Operator, schema_of


def without_gradients(
    backward: fx.GraphModule, present: Collection[str], absent: Collection[str]
) -> fx.GraphModule:
    """Drops what follows from `absent` gradients alone. Both are names of placeholders."""
    graph = fx.Graph()
    output = graph.output(graph.graph_copy(backward.graph, {}))
    reached: set[fx.Node] = set()
    skipped: dict[fx.Node, None] = {}
    for node in graph.nodes:
        writes = isinstance(node.target, Operator) and schema_of(node.target).writes
        if (
            node is output
            or writes
            or not isinstance(node.meta.get("val"), torch.Tensor | tuple | list)
        ):
            continue
        if node.name in present or not reached.isdisjoint(node.all_input_nodes):
            reached.add(node)
        elif node.name in absent or any(x in skipped for x in node.all_input_nodes):
            skipped[node] = None
    output.args = fx.map_arg(output.args, lambda node: None if node in skipped else node)
    for node in skipped:
        for user in reached.intersection(node.users):
            # This takes the shape of `node` and not its data, so the work for it is dead code.
            with graph.inserting_before(user):
                zeros = graph.call_function(torch.ops.aten.zeros_like.default, (node,))
            zeros.meta = node.meta
            user.replace_input_with(node, zeros)
    return fx.GraphModule(backward, graph)
