"""Which of two ONNX programs is smaller, when two are the same, and which are valid."""

from __future__ import annotations

from collections.abc import Hashable
from weakref import WeakSet

from corpus.errors import InvalidProgramError
from corpus.onnx import nodes
from corpus.onnx.load import check
from corpus.onnx.write import symbols, to_model
from corpus.program import Program
from reducer import order
from reducer.contents import plainness
from reducer.moves import Language
from reducer.onnx.bodies import bodies_of, count_nodes
from reducer.onnx.plainer import counts_from_the_end, named_dtypes
from reducer.survey import survey

_CHECKED: WeakSet[Program] = WeakSet()


def size(program: Program) -> tuple[float, ...]:
    """What makes a model harder to read, worst first."""
    tensors = [value for each in program.inputs for value in each.values]
    contents = [plainness(value) for value in tensors]
    dims = symbols(program)
    bodies = [call.kwargs[key] for call in program.calls for key in bodies_of(call)]
    dtypes = [value.dtype for value in tensors] + [
        d for c in program.calls for d in named_dtypes(c)
    ]
    return (
        len(program.calls) + sum(map(count_nodes, bodies)),
        len(program.outputs),
        sum(1 for call in program.calls for _ in call.refs()),
        len(program.inputs),
        len(dims),
        len(set(dims.values())),
        program.bindings,
        sum(len(call.kwargs) + len(nodes.results(call)) for call in program.calls),
        sum(map(order.dtype_cost, dtypes)),
        sum(len(counts_from_the_end(call)) for call in program.calls),
        sum(map(len, bodies)),
        sum(value.numel() == 0 for value in tensors),
        sum(value.numel() for value in tensors),
        sum(value.dim() + sum(value.shape) for value in tensors),
        sum(not each.finite for each in contents),
        sum(each.level for each in contents),
        sum(each.cost for each in contents),
    )


def fingerprint(program: Program) -> Hashable:
    return order.fingerprint(program), tuple(symbols(program).values())


def hazards(program: Program) -> frozenset[str]:
    """Raises unless the reference runs the program and ONNX's checker passes its model."""
    if not program.is_onnx or not all(call.namespace == "onnx" for call in program.calls):
        raise InvalidProgramError("the model has no nodes")
    found = survey(program)
    if program not in _CHECKED:
        kinds = [found.tensors[ref] for ref in program.outputs]
        check(to_model(program, [(kind.dtype, kind.shapes[0]) for kind in kinds]))
        _CHECKED.add(program)
    return found.hazards


ONNX = Language(size, fingerprint, hazards, order.sort_inputs)
