import builtins
import os
import sys
import textwrap
from pathlib import Path

import pytest
import torch

import corpus
from corpus.aten.capture import capture
from corpus.errors import InputError
from corpus.intake import read, script
from corpus.leaves import tensor_leaves
from fuzz.confinement.scratch import scratch_copy

SCRIPTS = Path(corpus.__file__).parent / "cases" / "scripts"
NET = """\
import torch
class Net(torch.nn.Module):
    def forward(self, x, y=None, *, gain=1.0):
        return x.sin() * gain if y is None else x @ y * gain
x = torch.ones(3, 4)
"""


@pytest.fixture
def submit(tmp_path):
    def write_and_read(text, name="report.py", encoding="utf-8"):
        (tmp_path / name).write_bytes(textwrap.dedent(text).encode(encoding))
        with scratch_copy(tmp_path / name, text) as copy:
            return read(copy)

    return write_and_read


def operators(submission):
    return [call.operator for call in capture(submission.case).ops]


def dynamic_dims(submission):
    return [each.dynamic for each in capture(submission.case).arguments]


def run(submission):
    return tensor_leaves(submission.case.module(*submission.case.inputs()))


def test_a_decorated_function_keeps_its_keyword_closure_and_unmutated_input():
    found = read(SCRIPTS / "inductor_shift.py")
    assert found.target == "inductor"
    assert torch.equal(found.case.bindings[0][0], torch.arange(48.0).reshape(6, 8))
    assert any(call.args[1:] == (2.0,) for call in capture(found.case).ops)


def test_an_old_script_gets_stand_ins_and_the_cpu_and_says_so():
    found = read(SCRIPTS / "relay_era_trace.py")
    assert (found.target, operators(found)) == ("tvm", ["flip", "cumsum"])
    assert ["CUDA" in found.notes[0], "tvm" in found.notes[1]] == [True, True]
    assert "tvm.relay" not in sys.modules


def test_nothing_is_left_patched_or_lying_about(submit, tmp_path):
    def state():
        patched = torch.compile, torch.export.export, torch.jit.trace, builtins.__import__
        settings = torch.get_default_dtype(), torch.is_grad_enabled(), os.environ.get("LEFT")
        return patched, settings, sys.modules["__main__"], list(sys.path), Path.cwd()

    (tmp_path / "neighbour.py").write_text("SIZE = 5")
    (tmp_path / "size.txt").write_text("2")
    before = state()
    found = submit("""
        import os, torch, neighbour, tensorrt
        torch.set_default_dtype(torch.float64); torch.set_grad_enabled(False)
        os.environ["LEFT"] = "behind"
        open("litter.txt", "w").close()
        if __name__ == "__main__":
            torch.jit.trace(torch.sin, torch.ones(neighbour.SIZE, int(open("size.txt").read())))
            os.abort()
    """)
    assert found.case.bindings[0][0].shape == (5, 2)
    assert state() == before
    assert sorted(os.listdir(tmp_path)) == ["neighbour.py", "report.py", "size.txt"]


@pytest.mark.parametrize(
    ("ending", "target", "dynamic"),
    [
        ("torch.compile(Net(), backend='aot_eager')(x)", "dynamo:aot_eager", [()]),
        ("torch.compile(Net(), dynamic=True)(x)", "inductor", [(0, 1)]),
        ("torch._dynamo.mark_dynamic(x, 1); n = Net(); n.compile(); n(x)", "inductor", [(1,)]),
        ("f = torch.compile(Net().forward)\nf(x)\nf(x[:2])\n1 / 0", "inductor", [(0,)]),
        ("for b in 'eager', 'inductor': torch.compile(Net(), backend=b)(x)", "inductor", [()]),
        (
            "torch.export.export(Net(), (x,), {'y': x.T, 'gain': 2.0}, dynamic_shapes="
            "{'x': None, 'y': [None, torch.export.Dim('n')], 'gain': None})",
            "export",
            [(), (1,)],
        ),
        (
            "torch.onnx.export(Net(), x, 'a.onnx', input_names=['x'], dynamic_axes={'x': [0]}, "
            "dynamo=False)",
            "onnxruntime,exporter=torchscript,engine=reference",
            [(0,)],
        ),
        ("torch.onnx.export(Net(), (x,))\nimport tvm", "tvm,frontend=onnx", [()]),
        ("# target: tvm,pipeline=zero\ntorch.jit.trace(Net(), [x])", "tvm,pipeline=zero", [()]),
    ],
)
def test_the_target_and_the_dynamic_dims_come_from_the_script(submit, ending, target, dynamic):
    found = submit(NET + ending)
    assert (found.target, dynamic_dims(found)) == (target, dynamic)


def test_a_script_that_hangs_after_handing_its_model_over_is_ended(submit, monkeypatch):
    monkeypatch.setattr(script, "_MORE_SECONDS", 0.05)
    found = submit(NET + "f = torch.compile(Net())\nf(x)\nwhile True: pass\nf(x)")
    assert operators(found) == ["sin", "mul"]


@pytest.mark.parametrize(
    "autocast", ["torch.cuda.amp.autocast()", "torch.autocast(device_type='cuda',)"]
)
def test_cuda_autocast_around_the_call_and_devices_in_forward_move_to_the_cpu(submit, autocast):
    found = submit(f"""
        import torch
        assert torch.cuda.is_available()  # é
        def square(x):
            return x @ torch.eye(2, device=f"cuda:{{0}}").cuda(
                non_blocking=True)
        torch.cuda.synchronize()
        with {autocast}:
            torch.compile(square)(torch.cuda.FloatTensor(2, 2).zero_())
    """)
    assert run(found)[0].dtype == torch.float16


@pytest.mark.parametrize(("name", "encoding"), [("My Issue.MD", "utf-8-sig"), ("body", "utf-16")])
def test_the_script_is_found_in_the_text_of_an_issue(submit, name, encoding):
    code = textwrap.indent(NET + "torch.compile(Net())(x)", "  ")
    body = (
        f"It fails:\n```python\nmodel(x)\n```\n- So:\n  ```\n{code}\n  ```\n```\nError: no\n```\n"
    )
    assert operators(submit(body.replace("\n", "\r\n"), name, encoding)) == ["sin", "mul"]


def test_a_case_file_runs_without_its_main_block(submit):
    found = submit("""
        # target: tvm,frontend=onnx
        import torch
        class Model(torch.nn.Module):
            def forward(self, x): return -x
        def get_inputs(): return [torch.ones(2).cuda()]
        if __name__ == "__main__":
            raise SystemExit(1)
    """)
    assert (found.target, operators(found)) == ("tvm,frontend=onnx", ["neg"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["A model.PT2", "traced.pt"])
def test_saved_models_compute_what_they_did_and_truncated_ones_say_so(tmp_path, name):
    model = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.Tanh()).eval()
    x, path = torch.randn(3, 4), tmp_path / name
    with path.open("wb") as file:
        if name == "traced.pt":
            torch.jit.save(torch.jit.trace(model, x), file)
        else:
            shapes = ({0: torch.export.Dim("n")},)
            torch.export.save(torch.export.export(model, (x,), dynamic_shapes=shapes), file)
    found = read(path)
    torch.testing.assert_close(run(found), [model(*found.case.inputs())])
    assert found.case.inputs()[0].count_nonzero() == 12
    assert any("made up" in note for note in found.notes) == (name == "traced.pt")
    assert operators(found) == ["linear", "tanh"]
    assert dynamic_dims(found) == [() if name == "traced.pt" else (0,)]
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="truncated"):
        read(path)


@pytest.mark.filterwarnings("ignore")
def test_torchscript_without_inputs_names_a_cure_that_works(submit, tmp_path):
    torch.jit.trace(lambda x: x.cos(), torch.ones(2)).save(str(tmp_path / "f.pt"))
    with pytest.raises(InputError, match="no example inputs"):
        read(tmp_path / "f.pt")
    found = submit("import torch\ntorch.jit.trace(torch.jit.load('f.pt'), torch.ones(3))")
    assert operators(found) == ["cos"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "", "is empty"),
        ("a.py", "x = (", r"a\.py:1: syntax error"),
        ("a.py", NET, "no model found .* no Model and no get_inputs.* never called torch.compile"),
        ("a.py", NET + "torch.compile(Net())", "never calls what it gave"),
        ("a.py", "import torch\nimport absent_zoo", r"a\.py:2: .*absent_zoo.*Install"),
        ("a.md", "Text\n\n```py\nimport torch\n1 / 0\n```", r"a\.md:5: .*ZeroDivisionError"),
        ("a.md", "It crashes.", "no Python code block"),
        ("a.bin", "\0\1", "neither text nor"),
    ],
)
def test_bad_input_says_what_was_tried_and_what_to_do(submit, name, text, message):
    with pytest.raises(InputError, match=message):
        submit(text, name)


def test_a_checkpoint_is_told_from_a_model(tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "weights.pt")
    with pytest.raises(InputError, match="keeps weights but no graph"):
        read(tmp_path / "weights.pt")
