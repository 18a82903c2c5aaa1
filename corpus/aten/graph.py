"""A program as an FX graph, built without tracing."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import fx
from torch.fx._lazy_graph_module import _LazyGraphModule

from corpus.program import Arg, Program, Ref, schema


def graph_module(program: Program) -> fx.GraphModule:
    """The calls as nodes that return a tuple. A call under autocast says so in `node.meta`."""
    graph, root = fx.Graph(), torch.nn.Module()
    nodes = {Ref(each.name): graph.placeholder(each.name) for each in program.arguments}
    for each in program.inputs:
        if each.role != "input":
            root.register_buffer(f"weight_{each.name}", each.value())
            nodes[Ref(each.name)] = graph.get_attr(f"weight_{each.name}")

    def convert(arg: Arg) -> Any:
        if isinstance(arg, tuple):
            return [convert(each) for each in arg]
        if not isinstance(arg, Ref):
            return arg
        if arg not in nodes:
            nodes[arg] = graph.call_function(operator.getitem, (nodes[Ref(arg.name)], arg.item))
        return nodes[arg]

    for call in program.calls:
        kwargs = {key: convert(arg) for key, arg in call.kwargs.items()}
        node = graph.call_function(schema.function(call.op), tuple(convert(call.args)), kwargs)
        if call.autocast is not None:
            node.meta["autocast"] = call.autocast
        nodes[Ref(call.name)] = node
    graph.output(tuple(convert(program.outputs)))
    return _LazyGraphModule(root, graph)  # which writes its Python code only if it is called
