import io
import operator
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import fx, nn
from torch.export import Dim

import compiler
from compiler.backend import backend

aten = torch.ops.aten
BATCH = ({0: Dim.DYNAMIC},)


def small_model():
    return nn.Sequential(nn.Linear(6, 5), nn.ReLU(), nn.LayerNorm(5)).eval()


def test_a_module_is_compiled_once_for_every_batch_size(agrees):
    calls = [(torch.randn(n, 6),) for n in (4, 2, 9, 33)]
    assert agrees(small_model(), *calls, dynamic_shapes=BATCH).compilations == 1


def test_sizes_that_export_ruled_out_are_traced_again(agrees):
    def function(x):
        return x + 1 if x.shape[0] % 2 == 0 else x.sum(0)

    agrees(function, *[(torch.randn(n, 3),) for n in (4, 6, 5, 1, 0)], dynamic_shapes=BATCH)


@pytest.mark.parametrize("first", [torch.tensor([2, 0]), torch.tensor([[1], [0]])])
def test_a_0_dim_index_beside_another_is_traced_with_the_right_shape(agrees, first):
    def function(x, i, j):
        picked = aten.index.Tensor(x, [None, i, j])
        return picked.view(-1, 2) * picked.dim(), aten.index(x, [j, j]).view(5)

    agrees(function, (torch.randn(4, 3, 5), first, torch.tensor(1)))


def test_an_exported_program_refuses_sizes_that_it_was_not_made_for():
    class EvenOnly(nn.Module):
        def forward(self, x):
            return x + 1 if x.shape[0] % 2 == 0 else x - 1

    x = torch.zeros(4)
    compiled = compiler.compile(torch.export.export(EvenOnly(), (x,), dynamic_shapes=BATCH), (x,))
    assert compiled(torch.zeros(6)).tolist() == [1] * 6
    with pytest.raises(compiler.ShapeError, match="not exported for"):
        compiled(torch.zeros(5))


def test_an_example_that_is_a_view_does_not_ask_for_views_later():
    example, other = torch.randn(2, 6)[:, :5], torch.randn(2, 7)
    model, shapes = nn.ReLU(), ({1: Dim.DYNAMIC},)
    compiled = compiler.compile(model, (example,), shapes)
    assert torch.equal(compiled(other), other.relu())
    exported = torch.export.export(model, (example,), dynamic_shapes=shapes)
    with pytest.raises(compiler.ShapeError, match="was a view of"):
        compiler.compile(exported, (example,))(other)


def test_a_decomposed_program_still_writes_its_inputs():
    class Bump(nn.Module):
        def forward(self, x):
            return x.add_(1) * 2

    x = torch.zeros(3)
    compiled = compiler.compile(torch.export.export(Bump(), (x,)).run_decompositions(), (x,))
    assert (compiled(x).tolist(), x.tolist()) == ([2] * 3, [1] * 3)


def test_nested_inputs_and_outputs_keep_their_structure():
    def function(pair, scale):
        return {"sum": pair[0] + pair[1] * scale, "rest": [None, pair[0].shape[0]]}

    inputs = ([torch.ones(2), torch.ones(2)], 3)
    compiled = compiler.compile(function, inputs)
    assert compiled(*inputs)["rest"] == [None, 2]
    assert compiled(inputs[0], 5)["sum"].tolist() == [6, 6]


def graph_of_sizes():
    graph = fx.Graph()
    x, y = graph.placeholder("x"), graph.placeholder("y")
    doubled = graph.call_function(operator.mul, (graph.call_function(aten.sym_size.int, (x, 0)), 2))
    product = graph.call_function(aten.outer.default, (x, y))
    graph.output((graph.call_function(aten.add.Tensor, (product, doubled)),))
    return fx.GraphModule(nn.Module(), graph)


def test_an_aten_graph_needs_no_tracing_and_survives_sizes_that_part(agrees, monkeypatch):
    monkeypatch.delattr(torch.export, "export")
    calls = [(torch.randn(a), torch.randn(b)) for a, b in ((3, 3), (5, 5), (2, 7), (1, 4), (6, 6))]
    assert agrees(graph_of_sizes(), *calls, dynamic_shapes=BATCH * 2).compilations == 2


def test_a_symbolically_traced_module_goes_through_export(agrees):
    assert agrees(fx.symbolic_trace(lambda x: x * 2 + 1), (torch.randn(3),)).compilations == 1


def test_a_loaded_torchscript_trace_compiles(agrees):
    x, archive = torch.randn(4, 6), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.jit.save(torch.jit.trace(small_model(), (x,)), archive)
        loaded = torch.jit.load(io.BytesIO(archive.getvalue()))
        agrees(loaded, (x,), (torch.randn(7, 6),), dynamic_shapes=BATCH)


def test_torch_compile_runs_dynamic_models_and_writes_through_the_backend():
    model = small_model()

    def function(x):
        x[:, 0] = 1
        return model(x) * x.shape[0]

    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, fullgraph=True, options={"opt_level": 0})
    for batch in (4, 7, 9):
        ours, theirs = (torch.arange(batch * 6.0).view(batch, 6).sin() for _ in range(2))
        torch.testing.assert_close((compiled(ours), ours), (function(theirs), theirs))


def test_the_backend_is_registered_and_the_compiler_needs_no_other_package(tmp_path):
    script = """
import sys, torch
x = torch.linspace(-2, 2, 9, dtype=torch.float64)
f = lambda x: (x * 3).to(torch.bfloat16) + x.to(torch.float16)
assert torch.equal(torch.compile(f, backend="opsift")(x), f(x))
assert "compiler.backend" in sys.modules
assert not {"tvm", "onnx", "corpus", "fuzz", "reducer"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_new_weights_take_effect_though_the_old_ones_were_folded():
    model, x = small_model(), torch.randn(2, 6)
    compiled = compiler.compile(model, (x,))
    compiled(x)
    model.load_state_dict(small_model().state_dict())
    torch.testing.assert_close(compiled(x), model(x))


def test_calls_from_several_threads_do_not_share_temporaries():
    model = nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 64)).requires_grad_(False)
    batches = [torch.randn(200, 64) for _ in range(40)]
    compiled = compiler.compile(model, batches[:1], threads=1)
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(compiled, batches)), [model(x) for x in batches])
