import pytest
import torch
from torch.export import Dim

from corpus.aten.capture import capture
from corpus.case import Case
from corpus.errors import InputError, InvalidProgramError
from corpus.leaves import tensor_leaves
from corpus.program.eager import evaluate


def case_of(forward, *bindings, dynamic_shapes=None, **members):
    module = type("Model", (torch.nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(module, name, member)
    return Case(module.eval(), bindings, dynamic_shapes)


def captured(case):
    """The program, once it is seen to compute what the module does."""
    program = capture(case)
    outputs = evaluate(program).outputs
    with torch.no_grad():
        torch.testing.assert_close(list(outputs), tensor_leaves(case.module(*case.inputs())))
    return program


def operators(program):
    return [call.operator for call in program.ops]


def test_weights_keep_their_roles_and_share_memory():
    def forward(self, x):
        return self.layer(x) + torch.tensor([1.0, 2.0])

    case = case_of(forward, (torch.randn(3, 2),), layer=torch.nn.Linear(2, 2))
    program = captured(case)
    assert operators(program) == ["linear", "add"]
    assert sorted(each.role for each in program.inputs) == ["buffer", "input", *["parameter"] * 2]
    assert program.inputs[0].value().data_ptr() == case.module.layer.weight.data_ptr()


def test_a_literal_that_is_written_to_is_copied_first():
    def forward(self, x):
        return torch.tensor([1.0, 2.0]).add_(x)

    assert operators(captured(case_of(forward, (torch.ones(2),)))) == ["clone", "add_"]


def test_nested_autocast_and_grad_modes_are_flattened():
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.float16):
            y = x @ x
            with torch.autocast("cpu", enabled=False), torch.enable_grad():
                z = x.mm(x)
        return y, z.sin()

    program = captured(case_of(forward, (torch.randn(2, 2),)))
    assert [call.autocast for call in program.calls] == [torch.float16, None, None]


def test_leaves_of_nested_inputs_and_results_keep_their_order():
    def forward(self, pair, scale, unused, named):
        values, indices = pair[0].max(0)
        named["out"][1:] = pair[1][0] * scale
        return {"a": indices, "b": (None, 3, values, indices), "c": pair[1]}

    x = torch.randn(2, 2)
    program = captured(case_of(forward, ([x, x], 2.0, torch.ones(5), {"out": torch.zeros(3, 2)})))
    assert [each.value().shape for each in program.arguments] == [(2, 2), (2, 2), (5,), (3, 2)]
    assert [ref.item for ref in program.outputs] == [1, 0, 1, None]
    assert "copy_" in operators(program)


def test_dynamic_sizes_are_calls_and_ruled_out_bindings_are_dropped():
    def forward(self, x):
        return x.reshape(x.shape[0] * 2, -1) if x.shape[0] < 10 else x

    bindings = [(torch.randn(size, 4),) for size in (3, 20, 5)]
    program = captured(case_of(forward, *bindings, dynamic_shapes=({0: Dim.DYNAMIC},)))
    assert [call.op for call in program.calls][:2] == ["aten.sym_size.int", "operator.mul"]
    assert program.bindings == 2
    assert evaluate(program, 1).outputs[0].shape == (10, 2)


def test_a_violated_constraint_makes_only_that_dim_static():
    def forward(self, x):
        return x + torch.ones(4)

    case = case_of(forward, (torch.randn(3, 4),), dynamic_shapes=({0: Dim("n"), 1: Dim("m")},))
    assert captured(case).arguments[0].dynamic == (0,)


def test_data_dependent_control_flow_is_traced():
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return self.layer(x) if x.sum() > 0 else x.cos()

    program = captured(case_of(forward, (torch.ones(2),), layer=torch.nn.Linear(2, 2)))
    assert (program.ops[-1].operator, program.ops[-1].autocast) == ("linear", torch.bfloat16)


def test_cond_gives_the_branch_that_is_taken():
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))

    assert operators(capture(case_of(forward, (-torch.ones(2),))))[-1] == "cos"


def test_a_model_that_eager_rejects_is_invalid():
    with pytest.raises(InvalidProgramError, match="eager rejects"):
        capture(case_of(lambda self, x: x @ x, (torch.ones(2, 3),)))


def test_an_uncapturable_model_says_what_was_tried():
    def forward(self, x):
        if type(x) is not torch.Tensor or torch.overrides.has_torch_function((x,)):
            raise RuntimeError("no tracing here")
        return x

    with pytest.raises(InputError, match=r"Tried torch\.export .*real tensors .*no tracing here"):
        capture(case_of(forward, (torch.ones(2),)))
