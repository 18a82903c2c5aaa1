"""An ONNX node as a `Call`, and back.

The op is `onnx.Slice.18`, with the model's opset, and for another domain
`onnx.Gelu.18.com.microsoft.1`. `args` are the node's inputs, and `kwargs` its attributes. An
attribute that is no number, text or list of those is held as its serialised bytes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import onnx
from onnx import AttributeProto, helper

from corpus.onnx.load import subgraphs
from corpus.program import Arg, Call, Ref
from corpus.program.names import OUTPUTS

# Keyword arguments that are no attributes.
CAPTURES = "#captures"  # the outer values that its subgraphs read
STAND_IN = "#onnxruntime"  # present where ONNX Runtime is the reference

_CAPTURED = "^"


def op_name(op_type: str, domain: str, opsets: Mapping[str, int]) -> str:
    other = f".{domain}.{opsets[domain]}" if domain else ""
    return f"onnx.{op_type}.{opsets['']}{other}"


def domain_of(op: str) -> str:
    return ".".join(op.split(".")[3:-1])


def opsets_of(op: str) -> dict[str, int]:
    parts = op.split(".")
    return {"": int(parts[2]), domain_of(op): int(parts[-1])}


def attributes(call: Call) -> dict[str, Arg]:
    return {key: arg for key, arg in call.kwargs.items() if not key.startswith("#")}


def results(call: Call) -> list[Ref | None]:
    """What stands for each output of the node. None is one that is left out."""
    if OUTPUTS not in call.kwargs:
        return [Ref(call.name)]
    return [Ref(call.name, at) if asked else None for at, asked in enumerate(call.kwargs[OUTPUTS])]


def to_call(
    node: onnx.NodeProto, name: str, values: Mapping[str, Ref], opsets: Mapping[str, int]
) -> Call:
    captured: dict[str, str] = {}
    own: dict[str, str] = {}

    def neutral(inner: str) -> str:
        # ONNX lets no subgraph reuse a name of the graphs around it.
        if inner in values:
            return captured.setdefault(inner, f"{_CAPTURED}{len(captured)}")
        return own.setdefault(inner, str(len(own)))

    kwargs = {each.name: _held(each, neutral) for each in node.attribute}
    if captured:
        kwargs[CAPTURES] = tuple(values[each] for each in captured)
    if len(node.output) > 1:
        kwargs[OUTPUTS] = tuple(map(bool, node.output))
    args = tuple(values[each] if each else None for each in node.input)
    domain = "" if node.domain == "ai.onnx" else node.domain
    return Call(name, op_name(node.op_type, domain, opsets), args, kwargs)


def to_node(call: Call, name: str, name_of: Callable[[Ref], str]) -> onnx.NodeProto:
    def named(refs: Sequence[Ref | None]) -> list[str]:
        return ["" if ref is None else name_of(ref) for ref in refs]

    captured = named(call.kwargs.get(CAPTURES, ()))

    def placed(inner: str) -> str:
        return captured[int(inner[1:])] if inner.startswith(_CAPTURED) else f"{name}_{inner}"

    domain = domain_of(call.op) or None
    node = helper.make_node(call.operator, named(call.args), named(results(call)), name, "", domain)
    for key, arg in attributes(call).items():
        if isinstance(arg, bytes):
            node.attribute.append(AttributeProto.FromString(arg))
            _rename(node.attribute[-1], placed)
        else:
            node.attribute.append(helper.make_attribute(key, arg))
    return node


def inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The node, and those of its subgraphs."""
    yield node
    for graph in (graph for each in node.attribute for graph in subgraphs(each)):
        for inner in graph.node:
            yield from inner_nodes(inner)


def _held(attribute: AttributeProto, rename: Callable[[str], str]) -> Arg:
    value: Any = helper.get_attribute_value(attribute)
    items = value if isinstance(value, list) else [value]
    if items and all(isinstance(each, int | float) or _is_text(each) for each in items):
        plain = tuple(each.decode() if isinstance(each, bytes) else each for each in items)
        return plain if isinstance(value, list) else plain[0]
    copy = AttributeProto()
    copy.CopyFrom(attribute)
    _rename(copy, rename)
    if copy.HasField("t"):
        copy.t.ClearField("name")
    return copy.SerializeToString()


def _is_text(value: Any) -> bool:
    return isinstance(value, bytes) and value.isascii()


def _rename(attribute: AttributeProto, rename: Callable[[str], str]) -> None:
    """Rename the values of its subgraphs. Notes go, since they hold their author's paths."""
    for graph in subgraphs(attribute):
        graph.name = "body"
        for field in ("value_info", "doc_string", "metadata_props"):
            graph.ClearField(field)
        values: list[Any] = [*graph.input, *graph.initializer, *graph.output]
        for value in values:
            value.name = rename(value.name)
        for node in graph.node:
            for field in ("name", "doc_string", "metadata_props"):
                node.ClearField(field)
            for names in (node.input, node.output):
                names[:] = [each and rename(each) for each in names]
            for each in node.attribute:
                _rename(each, rename)


def model_of(graph: onnx.GraphProto, opsets: Mapping[str, int]) -> onnx.ModelProto:
    """With the oldest IR version that will do, which the most runtimes read."""
    imports = [helper.make_opsetid(*each) for each in sorted(opsets.items()) if each[1]]
    needed = helper.find_min_ir_version_for(imports, ignore_unknown=True)
    # Before version 4, every initialiser had to be an input too.
    return helper.make_model(graph, opset_imports=imports, ir_version=max(needed, 4))
