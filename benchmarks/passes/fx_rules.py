"""Four passes on exported graphs that each forget one condition."""

import torch

aten = torch.ops.aten


def made_by(value, target):
    return isinstance(value, torch.fx.Node) and value.target == target


def division_as_product(module):
    """It forgets `rounding_mode`."""
    for node in module.graph.nodes:
        if node.target not in (aten.div.Tensor, aten.div.Tensor_mode):
            continue
        if isinstance(node.args[1], float) and node.args[1] in (0.5, 2.0, 4.0):
            node.target, node.args, node.kwargs = (
                aten.mul.Tensor,
                (node.args[0], 1 / node.args[1]),
                {},
            )


def nested_slices(module):
    """It forgets the outer slice's step."""
    for node in module.graph.nodes:
        if node.target != aten.slice.Tensor or not made_by(node.args[0], aten.slice.Tensor):
            continue
        inner, outer = node.args[0].args, node.args
        bounds = [*inner[1:4], *outer[1:4]]
        if len(inner) != 4 or len(bounds) != 6 or inner[1] != outer[1]:
            continue
        if all(isinstance(each, int) and each >= 0 for each in bounds):
            end = min(inner[3], inner[2] + outer[3])
            node.args = (inner[0], inner[1], min(inner[2] + outer[2], end), end)


def square_of_root(module):
    """It forgets that the root of an integer is a float."""
    for node in module.graph.nodes:
        if node.target != aten.sqrt.default or not made_by(node.args[0], aten.square.default):
            continue
        node.target, node.args = aten.abs.default, node.args[0].args


def relu_in_place(module):
    """It forgets that the product may have another reader."""
    for node in module.graph.nodes:
        if node.target == aten.relu.default and made_by(node.args[0], aten.linear.default):
            node.target = aten.relu_.default


def all_four(module):
    division_as_product(module)
    nested_slices(module)
    square_of_root(module)
    relu_in_place(module)
