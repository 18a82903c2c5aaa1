"""Aimed and seeded campaigns, through the command."""

import subprocess

import pytest

PASSES = """\
import torch
from torch.fx.experimental.proxy_tensor import make_fx

aten = torch.ops.aten


def fold(graph):
    for node in graph.nodes:
        if node.target == aten.hardshrink.default and node.args[1:] == (0.375,):
            if node.args[0].target == aten.erfc.default:
                node.target, node.args = aten.neg.default, node.args[:1]


def never(graph):
    return graph


def target(module, example_inputs, dynamic_shapes):
    try:
        traced = make_fx(module)(*example_inputs)
    except RuntimeError:
        raise NotImplementedError from None
    fold(traced.graph)
    traced.recompile()
    return traced
"""
SMALL = ["--seed=1", "--jobs=1", "--no-compare", "--dtypes=float32", "--features=options"]
SMALL += ["--max-ops=4"]


@pytest.fixture
def passes(tmp_path):
    (path := tmp_path / "my passes.py").write_text(PASSES)
    return path


def test_an_aimed_campaign_gets_through_each_condition_and_says_what_it_missed(cli, passes):
    run = ("run", "--target", f"{passes}:target", *SMALL, "--aim", f"{passes}:7-15")
    ran = cli(*run, "--cases", 250, "--json", "--fail-unless-reached")
    (finding,) = (each for each in ran.json["findings"] if "erfc + hardshrink" in each["title"])
    assert (ran.status, ran.json["aim"], finding["ops"]) == (0, {"reached": 4, "lines": 5}, 2)
    out = cli.folder / "fuzz-out"
    assert "my passes.py</code> 15" in (out / "index.html").read_text()

    (mine := out / "kept" / "notes.txt").write_text("mine")
    again = cli(*run, "--cases", 30).out  # too few to get there anew
    assert "Reached 4 of the 5 lines" in again and "my passes.py: 15" in again
    assert mine.read_text() == "mine"


def test_a_change_that_never_runs_fails_the_check(cli, passes, tmp_path):
    for command in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m one"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    run = ("run", "--target", f"{passes}:target", *SMALL, "--aim-diff", "HEAD", "--cases", 3)
    assert "no code has changed" in cli(*run).err
    passes.write_text(PASSES.replace("return graph", "return None"))
    ran = cli(*run, "--json", "--fail-unless-reached")
    assert (ran.status, ran.json["aim"]) == (1, {"reached": 0, "lines": 1})


@pytest.mark.slow
def test_a_seed_is_cut_up_and_a_stray_file_beside_it_is_left_out(cli, passes, tmp_path):
    (folder := tmp_path / "models").mkdir()
    (folder / "notes.py").write_text("x = 1\n")
    (folder / "model.py").write_text(
        "import torch\n\nclass Model(torch.nn.Module):\n    def forward(self, x):\n"
        "        for _ in range(6):\n            x = (x.tanh() * 2).sin()\n"
        "        return torch.nn.functional.hardshrink(x.erfc(), 0.375)\n\n"
        "def get_inputs():\n    return (torch.randn(300, 300),)\n"
    )
    ran = cli(
        "run", "--target", f"{passes}:target", *SMALL, "--seeds", folder, "--cases", 25, "--json"
    )
    assert [each["ops"] for each in ran.json["findings"]] == [2]
    assert "notes.py" in ran.err


@pytest.mark.slow
def test_onnx_runtimes_passes_can_be_aimed_at(cli):
    aims = ("--aim", "pass:GemmActivationFusion", "--aim", "pass:NoSuchFusion")
    run = "run --target onnxruntime --language onnx --cases 200 --seed 1 --jobs 1 --no-compare"
    ran = cli(*run.split(), "--dtypes", "float32", "--ops", "Gemm,Relu,Add", *aims)
    assert "Reached 1 of the 2" in ran.out and "not reached: pass:NoSuchFusion" in ran.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--aim a.py:9-3", "lower one comes first"),
        ("--aim notes.txt", "name a Python file"),
        ("--aim pass:Fuse", "only onnxruntime and tvm"),
        ("--aim missing.py", "no such file"),
        ("--aim-diff HEAD", "not a git repository"),
        ("--fail-unless-reached", "needs --aim"),
        ("--seeds missing", "does not exist"),
    ],
)
def test_a_bad_aim_is_refused_with_its_cause(cli, flags, cause):
    ran = cli("run", "--target", "eager", "--cases", 1, "--jobs", 1, *flags.split())
    assert ran.status == 2 and cause in " ".join(ran.err.split())
