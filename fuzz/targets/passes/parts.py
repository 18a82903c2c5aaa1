"""What each kind of graph consists of, without what a pass may change and mean nothing by."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fuzz.targets.passes.changes import Parts


def of_onnx(model: Any) -> Parts:
    return Counter(_onnx(model))


def _onnx(model: Any) -> Iterator[tuple[str, object]]:
    from onnx import numpy_helper

    graph = model.graph
    for node in graph.node:
        attributes = frozenset(each.SerializeToString() for each in node.attribute)
        op = "" if node.op_type == "Constant" else node.op_type
        yield op, (node.domain, *node.input, "=", *node.output, attributes)
    for each in graph.initializer:
        data = each.raw_data or numpy_helper.to_array(each).tobytes()
        yield "", (each.name, each.data_type, *each.dims, zlib.crc32(data))
    for each in (*graph.input, *graph.output):
        sizes = (dim.dim_value for dim in each.type.tensor_type.shape.dim)
        yield "", (each.name, each.type.tensor_type.elem_type, *sizes)
    yield from (("", each.SerializeToString()) for each in model.functions)
    yield from (("", each.version) for each in model.opset_import if not each.domain)


def of_fx(graph: Any) -> Parts:
    found: Parts = Counter()
    for at, node in enumerate(graph.nodes):  # the order matters where a node writes in place
        op = getattr(node.target, "__name__", "").partition(".")[0]
        found[op, (at, node.op, str(node.target), str(node.args), str(node.kwargs))] += 1
    return found


def of_module(module: Any) -> Parts:
    import torch

    found = of_fx(module.graph)
    for node in (each for each in module.graph.nodes if each.op == "get_attr"):
        held = torch.fx.graph_module._get_attr(module, node.target)
        if isinstance(held, torch.Tensor):
            data = held.detach().flatten().clone(memory_format=torch.contiguous_format)
            found[
                "", (held.dtype, held.shape, zlib.crc32(data.view(torch.uint8).numpy().data))
            ] += 1
    return found


def of_relax(module: Any) -> Parts:
    import tvm_ffi

    calls = re.findall(r"= R\.(?:\w+\.)*(\w+)\((.*)", module.script())
    return Counter([*calls, ("", tvm_ffi.structural_hash(module))])
