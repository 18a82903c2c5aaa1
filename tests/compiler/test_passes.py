import re

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import compiler
from compiler import passes
from compiler.errors import InternalError
from compiler.ir.dtypes import F32, I64
from compiler.ir.graph import Graph
from compiler.ir.value import Value, full
from compiler.ir.verify import verify


def launches(compiled):
    return compiled.text("kernels").partition("on each call:")[2].split("\n")[1:]


def count(op, compiled, stage):
    return len(re.findall(rf"= {op} ", compiled.text(stage)))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(16, 16) for _ in range(4))
        self.norm = nn.LayerNorm(16)

    def forward(self, x):
        mixed = (self.q(x) @ self.k(x).mT * 1.0).softmax(-1) @ self.v(x)
        return self.norm(F.gelu(self.out(mixed)) + x)


@pytest.mark.parametrize("name", compiler.PASSES)
def test_each_pass_changes_the_code_and_can_be_left_out(name, agrees):
    model, inputs = Attention(), (torch.randn(2, 5, 16),)
    with_pass, without = agrees(model, inputs), agrees(model, inputs, disable=[name], checked=True)
    assert with_pass.text(name) != without.text(name)


def test_every_stage_prints():
    compiled = compiler.compile(Attention(), (torch.randn(2, 5, 16),))
    assert all(
        "kernel" in compiled.text(s) or "matmul" in compiled.text(s) for s in compiler.STAGES
    )
    with pytest.raises(ValueError, match="choose from import"):
        compiled.text("parse")


def test_an_elementwise_chain_is_one_kernel_of_vector_instructions(agrees):
    inputs = tuple(torch.randn(1003) for _ in range(3))
    compiled = agrees(lambda x, a, b: (x * a + b).relu() * x.sigmoid(), inputs)
    assert len(launches(compiled)) == 1
    packed = r"mulps|fmul\s+v\d+\.4s"  # x86, Arm
    assert re.search(packed, compiled.text("assembly"))
    scalar = compiler.compile(lambda x, a, b: x * a + b, inputs, disable=["vectorize"])
    assert not re.search(packed, scalar.text("assembly"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 2).softmax(-1),
        lambda x: F.layer_norm(x + 1, (40,)).tanh(),
        lambda x: (x * x).sum(1).sqrt(),
        lambda x: F.gelu(x @ x[0] + 1),
    ],
)
def test_reductions_fuse_with_what_surrounds_them(function, agrees):
    assert len(launches(agrees(function, (torch.randn(7, 40),)))) == 1


def test_a_reduction_is_not_fused_where_it_would_be_repeated(agrees):
    assert len(launches(agrees(lambda x: x - x.sum(0), (torch.randn(7, 40),)))) == 2


def test_bias_and_activation_run_in_the_matmul_kernel(agrees):
    compiled = agrees(nn.Sequential(nn.Linear(24, 40), nn.GELU()), (torch.randn(3, 5, 24),))
    assert len(launches(compiled)) == 1


def test_q_k_and_v_become_one_product_with_weights_packed_once():
    compiled = compiler.compile(Attention(), (torch.randn(2, 5, 16),))
    assert count("matmul", compiled, "eliminate_common") == 6
    assert count("matmul", compiled, "combine_matmuls") == 4
    assert "panel=" in compiled.text("pack_weights")
    assert not any("q_weight" in launch for launch in launches(compiled))


def test_repeated_shape_arithmetic_and_values_are_computed_once(agrees):
    def function(x):
        n = x.shape[0]
        return (x * (2 * n + 2)).sin() + (x * ((n + 1) * 2)).sin()

    shapes = ({0: torch.export.Dim.DYNAMIC},)
    compiled = agrees(function, (torch.randn(4),), (torch.randn(9),), dynamic_shapes=shapes)
    assert count("sin", compiled, "import") == 2
    assert count("sin", compiled, "eliminate_common") == 1


def test_dead_code_is_never_compiled():
    compiled = compiler.compile(lambda x: (x.cos(), x + 1)[1], (torch.randn(4),))
    assert "cos" not in compiled.text("import")


def test_simplification_drops_only_exact_identities():
    x = torch.tensor([-0.0, torch.nan, torch.inf])
    compiled = compiler.compile(lambda x: (-(-(x * 1)) / 1, x + 0, x * 0), (x,))  # noqa: B002
    assert [count(op, compiled, "simplify") for op in ("neg", "div", "add", "mul")] == [0, 0, 1, 1]
    _, plus_zero, times_zero = compiled(x)
    assert not plus_zero[0].signbit() and times_zero[1:].isnan().all()


def test_a_deep_model_shares_kernels_and_buffers(agrees):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(6)))
    text = "\n".join(launches(agrees(model, (torch.randn(4, 8),))))
    assert len(set(re.findall(r"kernel\d+", text))) == 1
    assert len(set(re.findall(r"temporary\d+", text))) == 2


def test_a_chain_of_hundreds_of_ops_compiles(agrees):
    def function(x):
        for step in range(300):
            x = x + step
        return x

    assert len(launches(agrees(function, (torch.arange(5),), opt_level=0))) < 5


def test_the_verifier_names_the_pass_that_broke_the_graph(monkeypatch):
    def broken(graph, machine):
        mixed = Value("add", (graph.outputs[0], full((3,), 1, I64)), (3,), F32)
        return Graph((mixed,), (), (), {})

    monkeypatch.setitem(passes.BY_NAME, "simplify", broken)
    with pytest.raises(InternalError, match="after simplify: ill-typed add"):
        compiler.compile(torch.relu, (torch.randn(3),))


def test_the_verifier_rejects_an_unknown_primitive():
    with pytest.raises(InternalError, match="frobnicate"):
        verify(Graph((Value("frobnicate", (), (), F32),), (), (), {}), "import", set())
