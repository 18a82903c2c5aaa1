import operator

import torch


def simplify(node):
    """The value that can stand for this node, or None."""
    if node.target == operator.neg and node.args[0].target == operator.neg:
        return node.args[0].args[0]
    return None


def compile(module, example_inputs, dynamic_shapes):
    traced = torch.fx.symbolic_trace(module)
    for node in traced.graph.nodes:
        if simpler := simplify(node):
            # A copy, since the caller may write to a result and must not change its input.
            node.target, node.args = torch.clone, (simpler,)
    traced.recompile()
    return traced


compile.opsift = {"exclude_features": ["inplace", "autocast", "dynamic"]}
