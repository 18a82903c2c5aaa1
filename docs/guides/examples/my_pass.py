import onnx
from onnx import numpy_helper


def optimise(model: onnx.ModelProto) -> onnx.ModelProto:
    made_by = {name: node for node in model.graph.node for name in node.output}
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in model.graph.node:
        if node.input and (before := made_by.get(node.input[0])):
            simplify(before, node, constants)
    return model


def simplify(before, node, constants):
    """`node` reads the result of `before`, which stays for any other reader."""
    if before.op_type == "Relu" and node.op_type == "Relu":
        node.input[0] = before.input[0]
