"""Graph passes. Each takes a graph to one with the same results, and none relies on another.

No pass removes dead code, because a graph is what its outputs and effects can reach.
"""

from collections.abc import Callable

from compiler.ir.graph import Graph
from compiler.machine import Machine
from compiler.passes.common_values import eliminate_common
from compiler.passes.constants import bind_parameters, fold_constants
from compiler.passes.matmuls import combine_matmuls, pack_weights
from compiler.passes.simplify import simplify

BY_NAME: dict[str, Callable[[Graph, Machine], Graph]] = {
    "bind_parameters": lambda graph, machine: bind_parameters(graph),
    "simplify": lambda graph, machine: simplify(graph),
    "eliminate_common": lambda graph, machine: eliminate_common(graph),
    "combine_matmuls": lambda graph, machine: combine_matmuls(graph),
    "pack_weights": pack_weights,
    "fold_constants": lambda graph, machine: fold_constants(graph),
}
