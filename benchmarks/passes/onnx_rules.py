"""Four rewrites of ONNX models that each forget one condition, and one that forgets none."""

import numpy as np
from onnx import helper, numpy_helper


def constant(model, name):
    held = [each for each in model.graph.initializer if each.name == name]
    return numpy_helper.to_array(held[0]) if held else None


def producer(model, name, op_type):
    return next((n for n in model.graph.node if name in n.output and n.op_type == op_type), None)


def attribute(node, name, default=None):
    found = [helper.get_attribute_value(each) for each in node.attribute if each.name == name]
    return found[0] if found else default


def add_constant(model, array):
    name = f"folded_{len(model.graph.initializer)}"
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return name


def scale_into_gemm(model):
    """It forgets that a bias is scaled too."""
    for node in model.graph.node:
        if node.op_type != "Mul":
            continue
        gemm, scale = producer(model, node.input[0], "Gemm"), constant(model, node.input[1])
        if gemm is None or scale is None or scale.ndim or scale.dtype != np.float32:
            continue
        kept = {each.name: helper.get_attribute_value(each) for each in gemm.attribute}
        kept["alpha"] = kept.get("alpha", 1.0) * float(scale)
        node.CopyFrom(helper.make_node("Gemm", gemm.input, node.output, **kept))
    return model


def argmax_through_negation(model):
    """It forgets `select_last_index`."""
    for node in model.graph.node:
        if node.op_type == "ArgMax" and (inner := producer(model, node.input[0], "Neg")):
            kept = {"axis": attribute(node, "axis", 0), "keepdims": attribute(node, "keepdims", 1)}
            node.CopyFrom(helper.make_node("ArgMin", inner.input, node.output, **kept))
    return model


def relu_before_clip(model):
    """It forgets that the lower bound may be negative."""
    for node in model.graph.node:
        if node.op_type != "Clip" or len(node.input) < 2:
            continue
        inner = producer(model, node.input[0], "Relu")
        if inner is not None and constant(model, node.input[1]) is not None:
            node.input[0] = inner.input[0]
    return model


def log_of_softmax(model):
    """It forgets that the softmax may be an output too."""
    for node in list(model.graph.node):
        inner = producer(model, node.input[0], "Softmax") if node.op_type == "Log" else None
        if inner is None or sum(inner.output[0] in n.input for n in model.graph.node) > 1:
            continue
        node.op_type, node.input[0] = "LogSoftmax", inner.input[0]
        node.attribute.extend(inner.attribute)
        model.graph.node.remove(inner)
    return model


def all_four(model):
    return log_of_softmax(relu_before_clip(argmax_through_negation(scale_into_gemm(model))))


def right(model):
    for node in model.graph.node:
        if node.op_type == "Transpose" and (inner := producer(model, node.input[0], "Transpose")):
            first, second = attribute(inner, "perm"), attribute(node, "perm")
            if first and second:
                order = [first[at] for at in second]
                node.CopyFrom(helper.make_node("Transpose", inner.input, node.output, perm=order))
        elif node.op_type in ("Add", "Mul"):
            node.input[:] = node.input[::-1]
        elif node.op_type == "Div" and (by := constant(model, node.input[1])) is not None:
            if by.dtype == np.float32 and np.all((abs(by) > 1e-3) & (abs(by) < 1e3)):
                node.op_type, node.input[1] = "Mul", add_constant(model, np.float32(1) / by)
        elif node.op_type == "Relu" and (inner := producer(model, node.input[0], "Relu")):
            node.input[0] = inner.input[0]
    return model
