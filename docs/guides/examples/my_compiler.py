import operator

import torch


def lower_sub(node):
    """Our hardware cannot subtract, so a - b becomes a + -1 * b."""
    node.op, node.target, node.kwargs = "call_function", torch.add, {"alpha": -1}


def compile(module, example_inputs, dynamic_shapes):
    if dynamic_shapes is not None:
        raise NotImplementedError("dynamic shapes")
    traced = torch.fx.symbolic_trace(module)
    for node in traced.graph.nodes:
        if node.target in (operator.sub, "sub"):
            lower_sub(node)
    traced.recompile()
    return traced


compile.opsift = {"exclude_features": ["inplace", "autocast"]}
