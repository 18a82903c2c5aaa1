"""Notices when a private PyTorch API moves. Tracing APIs are exercised in test_hooks.py."""

import pytest
import torch

from compiler.frontend import torch_internals as internals
from compiler.lowering import autocast
from compiler.lowering.registry import RULES


class Even(torch.nn.Module):
    def forward(self, x):
        return x + 1 if x.shape[0] % 2 == 0 else x


def test_a_schema_tells_defaults_keywords_and_writes():
    schema = internals.schema_of(torch.ops.aten.add_.Tensor)
    assert (schema.namespace, schema.name, schema.overload) == ("aten", "add_", "Tensor")
    assert schema.parameters[0].is_written
    assert schema.parameters[2] == internals.Parameter("alpha", 1, True, False)
    assert isinstance(torch.ops.aten.add_.Tensor, internals.Operator)


def test_containers_flatten_and_come_back():
    leaves, structure = internals.flatten({"a": [1, 2], "b": (3,)})
    assert internals.unflatten([2 * x for x in leaves], structure) == {"a": [2, 4], "b": (6,)}


def test_a_write_changes_the_version():
    x = torch.ones(2)
    assert internals.version_of(x) < internals.version_of(x.add_(1))


def test_export_hands_over_its_guards():
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(Even(), (torch.ones(4),), dynamic_shapes=shapes)
    assert internals.has_nested_signature(program.module())
    check = internals.export_guards(program)
    check(torch.ones(6))
    with pytest.raises(AssertionError):
        check(torch.ones(5))


def test_every_lowered_operator_that_autocast_touches_is_in_a_table():
    touched = {
        name.removeprefix("aten::").partition(".")[0]
        for name in torch._C._dispatch_get_all_op_names()
        if torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCPU")
    }
    listed = {*autocast.LOWER_PRECISION, *autocast.FULL_PRECISION, *autocast.WIDEST, "cat", "stack"}
    assert "matmul" in touched
    assert (touched & {name.partition(".")[0] for name in RULES}) - listed == set()
