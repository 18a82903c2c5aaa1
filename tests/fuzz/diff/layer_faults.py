"""Compilers with one wrong layer."""

import torch
from torch.overrides import TorchFunctionMode


class Scaled(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        is_it = getattr(function, "__name__", "") == "linear" and args[1].shape == (12, 10)
        return result * 1.1 if is_it else result


def scales_one_linear(module, example_inputs, dynamic_shapes):
    def run(*inputs):
        with Scaled():
            return module(*inputs)

    return run


def fuses_wrongly(module, example_inputs, dynamic_shapes):
    """A tanh that is the only reader of a linear layer becomes a sigmoid."""
    graph = torch.export.export(module, tuple(example_inputs)).module()
    for node in graph.graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default):
        if node.args[0].target == torch.ops.aten.linear.default and len(node.args[0].users) == 1:
            node.target = torch.ops.aten.sigmoid.default
    graph.recompile()
    return graph


def refuses_tanh(module, example_inputs, dynamic_shapes):
    if "tanh" in str(torch.export.export(module, tuple(example_inputs)).graph):
        raise KeyError("tanh")
    return module
