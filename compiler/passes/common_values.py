"""Common-subexpression elimination."""

from compiler.ir.graph import STORED, Graph, rewrite
from compiler.ir.value import Value

_COMMUTATIVE = frozenset(["add", "mul", "and", "or", "xor", "eq", "ne"])


def eliminate_common(graph: Graph) -> Graph:
    """Sizes and indices are kept in a normal form, so equal shape arithmetic merges too."""
    seen: dict[object, Value] = {}

    def first_of_its_kind(value: Value, original: Value) -> Value:
        if value.op in STORED:
            return value
        operands = frozenset(value.operands) if value.op in _COMMUTATIVE else value.operands
        # 0.0 == -0.0 and nan != nan, so numbers are compared by their text.
        attr = repr(value.attr) if value.op == "full" else value.attr
        return seen.setdefault((value.op, operands, value.shape, value.dtype, attr), value)

    return rewrite(graph, first_of_its_kind)
