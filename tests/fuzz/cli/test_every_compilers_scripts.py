import subprocess
import sys

import pytest

from corpus.regression import CASES

SENT = CASES / "sent"
RELAX = (SENT / "passing/tvm_relax_adaptive_avg_pool.py").read_text()
CHECK = RELAX.strip().rpartition("\n")[2]
TRAINS = """\
import sys
import torch

def drifts(graph, inputs):
    calls = []

    def run(*given):
        calls.append(1)
        off = 1e-3 if len(calls) == int(sys.argv[1]) else 2e-7
        return [out * (1 + off) for out in graph(*given)]

    return run

model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 8))
compiled = torch.compile(model, backend=drifts)
optimiser = torch.optim.Adam(model.parameters(), 0.3)
for _ in range(60):
    x = torch.randn(4, 8)
    optimiser.zero_grad()
    (compiled(x) - x).square().mean().backward()
    optimiser.step()
"""


def told(ran):
    return [(each["verdict"], each["target"].partition(",")[0]) for each in ran.lines]


def fails_alone(folder, text):
    (folder / "alone").mkdir()
    (folder / "alone/repro.py").write_text(text)
    done = subprocess.run([sys.executable, "repro.py"], cwd=folder / "alone", capture_output=True)
    return done.returncode != 0 and b"AssertionError" in done.stderr


def test_each_script_gets_a_verdict_about_its_own_compiler(cli):
    due = {
        "failing/dynamo_scheduler_after_compiled_step.py": ("crash", "inductor"),
        "failing/executorch_one_channel_channels_last.py": ("crash", "executorch"),
        "failing/iree_mlir_float64_product.py": ("crash", "iree"),
        "failing/onnxruntime_int4_block_matmul.py": ("mismatch", "onnxruntime"),
        "failing/openvino_int64_pow.py": ("mismatch", "openvino"),
        "failing/openvino_opset_relu_of_nan.py": ("mismatch", "openvino"),
        "failing/planted_compile_in_a_helper/main.py": ("mismatch", "dynamo:own"),
        "failing/tvm_relax_avg_pool_codegen.py": ("crash", "tvm"),
        "passing/openvino_avg_pool_ceil_shape.py": ("ok", "openvino"),
        "passing/tvm_relax_adaptive_avg_pool.py": ("ok", "tvm"),
    }
    ran = cli("check", *(SENT / name for name in due), "--json")
    assert dict(zip(due, told(ran), strict=True)) == due
    assert "narrows 64-bit types" in ran.lines[4]["notes"][0]


def test_a_script_without_a_twin_is_only_ok_by_a_check_that_can_fail(cli):
    scripts = {
        "prints.py": RELAX.replace(CHECK, "print(actual)"),
        "catches.py": RELAX.replace(
            CHECK, "try:\n    assert actual.sum() < 0\nexcept Exception:\n    pass"
        ),
        "fails.py": RELAX.replace(CHECK, "assert actual.sum() < 0"),
        "mistaken.py": RELAX.replace(CHECK, "assert actual.summ() < 0"),
        "early.py": RELAX.replace("image = np.lin", "assert False\nimage = np.lin"),
    }
    for name, text in scripts.items():
        (cli.folder / name).write_text(text)
    ran = cli("check", *list(scripts)[:3], "--json")
    assert [each for each, _ in told(ran)] == ["unstable", "unstable", "mismatch"]
    refused = cli("check", *list(scripts)[3:], "--json")
    assert refused.status == 2 and {each for each, _ in told(refused)} <= {"invalid"}


def test_a_failure_in_export_is_exports_unless_eager_fails_too(cli):
    script = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return {}

torch.export.export(Model(), (torch.ones(3),))
"""
    (cli.folder / "a.py").write_text(script.format("torch.tensor(x.numpy())"))
    (cli.folder / "b.py").write_text(script.format("x @ torch.ones(5)"))
    (cli.folder / "c.py").write_text(script.format("x.sin()"))
    found = told(cli("check", "a.py", "b.py", "c.py", "--json"))
    assert found == [("crash", "export"), ("invalid", "export"), ("ok", "export")]


def test_a_long_run_is_ok_though_it_drifts_and_one_wrong_step_is_seen(cli):
    (cli.folder / "train.py").write_text(TRAINS)
    assert cli("check", "train.py", "--json", "--", "0").json["verdict"] == "ok"
    wrong = cli("check", "train.py", "--json", "--", "41").json
    assert wrong["verdict"] == "mismatch" and "call 41 of Sequential" in wrong["detail"]


def test_a_repro_holds_the_helpers_the_arguments_and_the_backend(cli):
    (cli.folder / "tools").mkdir()
    (cli.folder / "tools/fast.py").write_text(
        (SENT / "failing/planted_compile_in_a_helper/speed.py").read_text()
    )
    (cli.folder / "main.py").write_text(
        "import sys\nimport torch\nfrom tools import fast\n\n"
        "class Net(torch.nn.Module):\n"
        "    def __init__(self):\n        super().__init__()\n        self.scale = 2\n\n"
        "    def forward(self, x):\n        return x * self.scale\n\n"
        "x = torch.ones(len(sys.argv[1]))\nif not fast.speed_up(Net())(x).equal(Net()(x)):\n"
        "    sys.exit(1)\n"
    )
    found = cli("reduce", "main.py", "--json", "--time", "20s", "--", "--word").json
    text = (cli.folder / found["repro"]).read_text()
    assert found["target"] == "dynamo:own" and "backend=backend" in text
    assert fails_alone(cli.folder, text)


def test_a_script_that_becomes_a_model_gets_the_file_that_its_repro_reads(cli):
    script = SENT / "failing/onnxruntime_int4_block_matmul.py"
    assert cli("reduce", script, "--jobs", 1, "--time", "20s", "-o", "small.py").status == 0
    done = subprocess.run([sys.executable, "small.py"], cwd=cli.folder, capture_output=True)
    assert b"AssertionError" in done.stderr


def test_a_setting_that_the_failure_does_not_need_is_not_said_to_matter():
    from fuzz.scripts.diagnosis import needs

    text = (
        "with torch.no_grad():\n    torch.compile(f, dynamic=True, fullgraph=True)(x).backward()\n"
    )
    assert needs(text, lambda other: "fullgraph" not in other) == ["needs fullgraph=True"]
    assert needs(text, lambda other: "no_grad" not in other) == ["needs no_grad()"]


@pytest.mark.parametrize("limit", [20, 24, 30])
def test_a_title_is_cut_between_words(limit):
    from corpus.errors import shortened

    text = "the instruction does not dominate all its uses"
    assert set(shortened(text, limit).split()) - {"..."} < set(text.split())


def test_lines_of_ir_inside_a_string_are_reduced():
    from reducer.driver import search
    from reducer.source import PASSES, PYTHON, Source

    ir = """
func @other(%x) {
  return %x
}
func @main(%x) {
  %spare = exp %x
  %a = neg %x
  %b = broken %a
  return %b
}
"""

    def fails(source):
        text = source.text
        is_whole = "%a" not in text or "%a = " in text
        return is_whole and "broken %" in text and "@main" in text and "return %b\n}" in text

    start = Source(f'build("""{ir}""")\n')
    found = search(start, lambda all: list(map(fails, all)), passes=PASSES, language=PYTHON)
    assert (
        found.program.text
        == 'build("""\nfunc @main(%x) {\n  %b = broken %x\n  return %b\n}\n""")\n'
    )


def test_a_reduction_keeps_the_check_of_a_script_without_a_twin(cli):
    found = cli("reduce", SENT / "failing/openvino_cast_of_large_floats.py", "--json").json
    text = (cli.folder / found["repro"]).read_text()
    assert 'if (y != abs(x).astype("int64")).any():' in text and text.count("import sys") == 1


def test_an_invalid_model_is_not_the_runtimes_fault(cli):
    text = (SENT / "failing/onnxruntime_cast_before_folded_product.py").read_text()
    (cli.folder / "a.py").write_text(text)
    (cli.folder / "b.py").write_text(text.replace("mid = Cast", "other = Cast"))
    ran = cli("check", "a.py", "b.py", "--json")
    assert [(each["file"], each["verdict"]) for each in ran.lines] == [("a.py", "crash")]
    assert "b.py:16: running the file failed" in ran.err
