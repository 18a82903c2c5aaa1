"""Prepares matrix products for the tiled kernel."""

from collections import defaultdict

from compiler.ir import sizes
from compiler.ir.graph import Graph, rewrite
from compiler.ir.layout import narrow
from compiler.ir.primitives import concat, materialize, matmul
from compiler.ir.value import Value, axes, view
from compiler.machine import Machine
from compiler.passes.constants import constant_values

# Packing an operand that changes on every call pays once this many rows reuse it, and only if it
# is too large to stay in the first-level cache as it lies.
_ROWS_TO_REPAY_PACKING = 32
_BYTES_TO_REPAY_PACKING = 64 * 1024


def combine_matmuls(graph: Graph) -> Graph:
    """Turns products of one matrix with several weights, such as Q, K and V, into one product."""
    products = [v for v in graph.values if v.op == "matmul" and v.rank == 2 and not v.attr]
    if len(products) < 2:
        return graph
    constants = constant_values(graph)
    groups: dict[Value, list[Value]] = defaultdict(list)
    for product in products:
        # A weight that is computed from a product could depend on a member of its own group.
        if product.operands[1] in constants and product.operands[0] not in constants:
            groups[product.operands[0]].append(product)
    combined: dict[Value, Value] = {}

    def combine(value: Value, original: Value) -> Value:
        group = groups.get(original.operands[0], []) if original.op == "matmul" else []
        if len(group) < 2 or original not in group:
            return value
        left = value.operands[0]
        if group[0] not in combined:
            combined[group[0]] = matmul(left, concat([member.operands[1] for member in group], 1))
        start = sizes.total(member.shape[1] for member in group[: group.index(original)])
        return narrow(combined[group[0]], 1, start, value.shape[1])

    return rewrite(graph, combine)


def pack_weights(graph: Graph, machine: Machine) -> Graph:
    """Lays each right operand out in panels of a tile's width, in the order that it is read."""
    if not any(value.op == "matmul" for value in graph.values):
        return graph
    constants = constant_values(graph)

    def pack(value: Value, original: Value) -> Value:
        if value.op != "matmul" or value.attr:
            return value
        left, right = value.operands
        *batch, depth, columns = right.shape
        if not isinstance(columns, int):
            return value
        width = machine.tile(value.dtype, left.shape[-2], columns).columns
        repays = (
            columns % width == 0
            and graph.estimate(left.shape[-2]) >= _ROWS_TO_REPAY_PACKING
            and graph.estimate(depth * columns) * value.dtype.bytes > _BYTES_TO_REPAY_PACKING
        )
        if not repays and original.operands[1] not in constants:
            return value
        shape = (*batch, -(-columns // width), depth, width)
        *outer, panel, k, lane = axes(shape)
        # The last panel repeats the last column. What is computed from that is never stored.
        column = sizes.minimum(panel * width + lane, columns - 1)
        packed = materialize(view(right, shape, (*outer, k, column)))
        return Value("matmul", (left, packed), value.shape, value.dtype, width)

    return rewrite(graph, pack)
