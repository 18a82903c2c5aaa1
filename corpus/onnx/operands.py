"""What an operand means to its op: data, an index into other data, or a setting such as axes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import onnx

from corpus.errors import InvalidProgramError
from corpus.onnx import nodes
from corpus.program import Call, Program, Ref
from corpus.program.eager import execute
from corpus.program.edit import observe

_SIZES = frozenset(["shape", "split", "sizes", "size", "output_shape", "image_shape", "limit"])
_SETTINGS = _SIZES | {"axes", "axis", "starts", "ends", "steps", "pads", "repeats", "K", "k"}
_SETTINGS |= {"scales", "roi", "depth", "values", "block_shape", "start", "delta"}
_CHOOSING = frozenset(["condition", "cond", "M", "position", "training_mode", "sequence_lens"])
# Their results hold only values that their first operand held, or for Concat any operand.
_PASS_ON = frozenset(
    """Identity Cast Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Split Concat
    Gather GatherElements""".split()  # noqa: SIM905
)
_ALONG_AXIS = frozenset(["Gather", "GatherElements", "Scatter", "ScatterElements"])
_BY_TUPLE = frozenset(["GatherND", "ScatterND"])
_BY_CLASS = frozenset(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])


@cache
def schema_of(op: str) -> onnx.defs.OpSchema | None:
    domain = nodes.domain_of(op)
    try:
        return onnx.defs.get_schema(op.split(".")[1], nodes.opsets_of(op)[domain], domain)
    except onnx.defs.SchemaError:
        return None


def parameters(call: Call) -> list[Any]:
    """The formal parameter of each operand. A variadic one stands for all the rest."""
    declared = schema.inputs if (schema := schema_of(call.op)) else []
    return [declared[min(at, len(declared) - 1)] for at in range(len(call.args)) if declared]


def is_optional(parameter: Any) -> bool:
    return bool(parameter.option == onnx.defs.OpSchema.FormalParameterOption.Optional)


def is_data(call: Call, parameter: Any) -> bool:
    """Whether its dtype is one that the op computes in, unlike that of a mask or an index."""
    if call.operator in ("Range", "OneHot"):
        return parameter.name in ("start", "values")
    is_position = parameter.name in _SETTINGS or parameter.type_str in ("Tind", "tensor(int64)")
    is_position |= parameter.name.endswith(("_scale", "_zero_point"))  # a grid to quantise on
    return not (is_position or parameter.name in _CHOOSING or call.operator == "ConstantOfShape")


def default_of(attribute: Any) -> Any:
    """In the form in which a call holds it. None if the schema gives none."""
    if not attribute.default_value.type:
        return None
    value = onnx.helper.get_attribute_value(attribute.default_value)
    items = value if isinstance(value, list) else [value]
    plain = tuple(each.decode() if isinstance(each, bytes) else each for each in items)
    return plain if isinstance(value, list) else plain[0]


def _named(program: Program) -> Iterator[tuple[str, str]]:
    """The name of each operand's parameter, and of its value."""
    for call in program.calls:
        schema = schema_of(call.op)
        for parameter, arg in zip(schema.inputs if schema else (), call.args, strict=False):
            if isinstance(arg, Ref):
                yield "shape" if call.operator == "ConstantOfShape" else parameter.name, arg.name


def settings(program: Program) -> set[str]:
    """The values that say what an op does, or go into such a value. They are not cropped."""
    found = {name for parameter, name in _named(program) if parameter in _SETTINGS}
    return _with_sources(program, found)


def positions(program: Program) -> set[str]:
    """The values that are no data: settings, indices and masks, and what goes into them."""
    found = {
        arg.name
        for call in program.calls
        for parameter, arg in zip(parameters(call), call.args, strict=False)
        if isinstance(arg, Ref) and not is_data(call, parameter)
    }
    return _with_sources(program, found)


def sizes(program: Program) -> set[str]:
    """The settings whose elements are sizes."""
    found = {name for parameter, name in _named(program) if parameter in _SIZES}
    return _with_sources(program, found)


def _with_sources(program: Program, names: set[str]) -> set[str]:
    for call in reversed(program.calls):
        if call.name in names and call.operator in _PASS_ON:
            names.update(ref.name for ref in _passed_on(call))
    return names


def _passed_on(call: Call) -> tuple[Ref, ...]:
    return call.args if call.operator == "Concat" else call.args[:1]


def index_bounds(program: Program, binding: int = 0) -> dict[str, int]:
    """For each input that is used as an index, the size that it must stay below.

    It sees as much of the program as runs, and the call that does not.
    """
    sources = {each.name: {each.name} for each in program.inputs}
    bounds: dict[str, int] = {}

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (bound := _bound(call, args)) is not None:
            for name in sources.get(call.args[1].name, ()):
                bounds[name] = min(bound, bounds.get(name, bound))
        if call.operator in _PASS_ON:
            sources[call.name] = {n for ref in _passed_on(call) for n in sources.get(ref.name, ())}
        return execute(call, args, kwargs)

    try:
        observe(program, binding, step)
    except InvalidProgramError:
        return bounds
    return bounds


def _bound(call: Call, args: tuple[Any, ...]) -> int | None:
    if call.operator in _ALONG_AXIS:
        return int(args[0].shape[call.kwargs.get("axis", 0)])
    if call.operator in _BY_TUPLE:
        first = call.kwargs.get("batch_dims", 0)
        return min(args[0].shape[first : first + args[1].shape[-1]], default=None)
    return int(args[0].shape[1]) if call.operator in _BY_CLASS else None
