"""A graph as text, one value to a line."""

from collections.abc import Iterator, Sequence

from compiler.ir.graph import STORED, Graph
from compiler.ir.sizes import Size, contiguous_strides
from compiler.ir.value import Value


def format_graph(graph: Graph) -> str:
    names: dict[Value, str] = {}
    lines: list[str] = []
    for value in graph.values:
        if value.op == "full":
            names[value] = repr(value.attr)
        else:
            names[value] = f"%{len(lines)}"
            text = _describe(value, [names[operand] for operand in value.operands])
            lines.append(f"{names[value]}: {value} = {text}")
    lines += [f"update {names[target]} = {names[value]}" for target, value in graph.updates]
    results = [f"{names[x]}: {x}" if x.op == "full" else names[x] for x in graph.outputs]
    return "\n".join([*lines, f"return {', '.join(results)}"])


def _subscript(index: Sequence[Size | None], tensors: Iterator[str]) -> str:
    return "[" + ", ".join(next(tensors) if i is None else repr(i) for i in index) + "]"


def _describe(value: Value, operands: list[str]) -> str:
    op, attr = value.op, value.attr
    if op in STORED:
        dense = attr.strides == contiguous_strides(value.shape)
        return f"{op} {attr.name}" + ("" if dense else f" strides={list(attr.strides)}")
    if op in ("view", "gather"):
        return f"{op} {operands[0]}{_subscript(attr, iter(operands[1:]))}"
    if op == "scatter":
        target = operands[0] + _subscript(attr[0], iter(operands[2:]))
        return f"scatter {target} {attr[1] or ''}= {operands[1]}"
    if op in ("reduce", "scan"):
        return f"{op}.{attr[0]} {operands[0]} along {attr[1]}"
    if op == "index":
        return f"index {attr}"
    text = f"{op} {', '.join(operands)}"
    if op == "check":
        return f"{text} raises {attr[0].__name__}({attr[1]!r})"
    if op == "measure":
        return f"{text} as {attr.name}"
    if op == "concat":
        return f"{text} along {attr}"
    return f"{text} panel={attr}" if op == "matmul" and attr else text
