"""Moves the work that is the same on every call to compile time."""

from compiler.ir.graph import Graph, formulas_of, rewrite
from compiler.ir.sizes import leaves_of
from compiler.ir.value import ELEMENTWISE, Value


def bind_parameters(graph: Graph) -> Graph:
    """Promises that the parameters and buffers that the program only reads will not change."""
    written = {target for target, _ in graph.updates}

    def bind(value: Value, original: Value) -> Value:
        if value.op == "parameter" and value not in written:
            return Value("constant", (), value.shape, value.dtype, value.attr)
        return value

    return rewrite(graph, bind)


def constant_values(graph: Graph) -> set[Value]:
    """The values that depend neither on the data of an input nor on a symbolic size."""
    constants: set[Value] = set()
    for value in graph.values:
        if (
            value.op not in ("input", "parameter", "random", "check", "measure")
            and constants.issuperset(value.operands)
            and all(isinstance(size, int) for size in value.shape)
            and all(leaf.varies for formula in formulas_of(value) for leaf in leaves_of(formula))
        ):
            constants.add(value)
    return constants


def fold_constants(graph: Graph) -> Graph:
    """Marks the last constant values on each path. Their kernels run once, while compiling."""
    constants = constant_values(graph)
    # Arithmetic on positions alone is cheaper to redo than to load.
    from_memory: set[Value] = set()
    for value in graph.values:
        is_formula = value.op in ELEMENTWISE or value.op in ("view", "full", "index")
        if not is_formula or not from_memory.isdisjoint(value.operands):
            from_memory.add(value)
    used = [x for value in graph.values if value not in constants for x in value.operands]
    # A view may broadcast, so it is its source that gets stored.
    sources = {x.operands[0] if x.op == "view" else x for x in (*used, *graph.outputs)}
    folded = {x for x in sources & constants & from_memory if x.op != "constant"}

    def mark(value: Value, original: Value) -> Value:
        if original not in folded:
            return value
        operands = value.operands if value.op == "copy" else (value,)
        return Value("precompute", operands, value.shape, value.dtype)

    return rewrite(graph, mark) if folded else graph
