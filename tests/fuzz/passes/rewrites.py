"""Small passes. Most forget one condition."""

import numpy as np
import torch
from onnx import helper, numpy_helper

aten = torch.ops.aten


def constant(model, name):
    held = [each for each in model.graph.initializer if each.name == name]
    return numpy_helper.to_array(held[0]) if held else None


def only_reader(model, name):
    readers = [node for node in model.graph.node if name in node.input]
    is_private = len(readers) == 1 and name not in [each.name for each in model.graph.output]
    has_bodies = any(a.HasField("g") for node in model.graph.node for a in node.attribute)
    return readers[0] if is_private and not has_bodies else None


def attributes(node):
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def _fold_pad(model, looks_at_the_value):
    for pad in list(model.graph.node):
        if pad.op_type != "Pad" or attributes(pad).get("mode", b"constant") != b"constant":
            continue
        conv, pads = only_reader(model, pad.output[0]), constant(model, pad.input[1])
        if conv is None or conv.op_type != "Conv" or pads is None or len(pad.input) > 3:
            continue
        own, halves = attributes(conv), pads.reshape(2, -1)
        if halves[:, :2].any() or (pads < 0).any() or "auto_pad" in own:
            continue
        if pad.output[0] in conv.input[1:] or (looks_at_the_value and len(pad.input) > 2):
            continue
        own["pads"] = (halves[:, 2:].ravel() + np.array(own.get("pads", 0))).tolist()
        conv.CopyFrom(helper.make_node("Conv", [pad.input[0], *conv.input[1:]], conv.output, **own))
        model.graph.node.remove(pad)
    return model


def pad_into_conv(model):
    return _fold_pad(model, looks_at_the_value=False)


def right_pad_into_conv(model):
    return _fold_pad(model, looks_at_the_value=True)


def two_rules(model):
    for node in model.graph.node:
        if node.op_type == "Abs":
            node.op_type = "Identity"
        if node.op_type == "Floor":
            node.op_type = "Ceil"
    return model


def drops_a_shared_node(model):
    for inner in list(model.graph.node):
        for outer in model.graph.node:
            if inner.op_type == outer.op_type == "Relu" and outer.input[0] == inner.output[0]:
                outer.input[0] = inner.input[0]
                model.graph.node.remove(inner)
                return model
    return model


def freezes(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2
    return model


def freezes_an_output(model):
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 2
    return model


def renames_an_output(model):
    model.graph.node[-1].output[0] = model.graph.output[0].name = "other"
    return model


def nothing(graph):
    return graph


def add_of_negation(module):
    for node in module.graph.nodes:
        if (
            node.target == aten.add.Tensor
            and getattr(node.args[1], "target", 0) == aten.neg.default
        ):
            node.target, node.args = aten.sub.Tensor, (node.args[0], node.args[1].args[0])
            node.kwargs = {}


def double_transpose(module):
    for node in module.graph.nodes:
        inner = node.args[0] if node.target == aten.transpose.int else None
        if getattr(inner, "target", None) == aten.transpose.int:
            node.replace_all_uses_with(inner.args[0])
    return module


def sine_for_cosine(graph):
    for node in graph.find_nodes(op="call_function", target=aten.cos.default):
        node.target = aten.sin.default


def relax_sine_for_cosine(module):
    import tvm

    text = module.script().replace("R.cos(", "R.sin(")
    return tvm.script.from_source(text, {"I": tvm.script.ir, "R": tvm.script.relax})


def in_pairs(model):
    made_by = {node.output[0]: node for node in model.graph.node}
    for node in model.graph.node:
        if node.input[0] in made_by:
            fold(made_by[node.input[0]], node)
    return model


def fold(before, node):
    if before.op_type == "Neg" and node.op_type == "Relu":
        node.input[0] = before.input[0]
