"""`fuzz check` says `ok` to no wrong compiler, and blames no right one."""

import os
import re

import psutil
import pytest

CASE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return {}
def get_inputs():
    return [{}]
"""
ONES = "torch.ones(3)"
KEYED = CASE.format("{'logits': x.sin(), 'hidden': x.cos(), 'steps': 3}", ONES)
ODD = {
    "meta.py": CASE.format("x.tanh()", "torch.ones(3, device='meta')"),
    "sparse_input.py": CASE.format("(x * 2).to_dense().tanh()", f"{ONES}.to_sparse()"),
    "derived_number.py": CASE.format("x.tanh().sum().item() / 7", ONES),
}


@pytest.fixture
def verdicts(cli, tmp_path, misjudged, plugins):
    for name, text in {"keyed.py": KEYED, **ODD}.items():
        (tmp_path / name).write_text(text)

    def check(target, *names, flags=()):
        own = f"def {target}(" in (misjudged / "targets.py").read_text()
        own |= f"\n{target} =" in (misjudged / "targets.py").read_text()
        spec = f"{misjudged / 'targets.py' if own else plugins}:{target}"
        paths = [misjudged / name if (misjudged / name).exists() else name for name in names]
        ran = cli("check", *paths, "--target", spec, "--json", *flags)
        return [line["verdict"] for line in ran.lines]

    return check


@pytest.mark.parametrize(
    ("target", "name", "verdict"),
    [
        ("doubles_weights_in_place", "linear.py", "mismatch"),
        ("drops_a_submodule", "linear.py", "mismatch"),
        ("fuses_in_place", "linear.py", "ok"),
        ("forgets_buffers", "writes_buffer.py", "mismatch"),
        ("drops_a_key", "keyed.py", "mismatch"),
        ("swaps_keys", "keyed.py", "ok"),
        ("computes_complex_wider", "complex_product.py", "ok"),
        ("lacks_with_a_cause", "linear.py", "unsupported"),
    ],
)
def test_each_habit_of_a_compiler_gets_its_verdict(verdicts, target, name, verdict):
    assert verdicts(target, name) == [verdict]


@pytest.mark.slow
def test_every_kind_of_result_is_compared(verdicts):
    names = [f"returns_{kind}.py" for kind in ("sparse", "dataclass", "number")]
    names += ["fails_then_works.md", "sparse_input.py", "derived_number.py"]
    assert verdicts("wrong_tanh", *names) == ["mismatch"] * 6
    assert verdicts("correct", *names, "meta.py", "writes_buffer.py") == ["ok"] * 8


@pytest.mark.slow
def test_rounding_is_allowed_for_in_every_kind_of_result(cli, tmp_path, misjudged):
    wide = "(x @ x.T).tanh().mul(x @ x.T)"
    results = [f"{wide}.sum().item() / 7", f"{wide}.to_sparse()", f"torch.fft.fft({wide}).exp()"]
    for at, result in enumerate(results):
        (tmp_path / f"{at}.py").write_text(CASE.format(result, "torch.randn(8, 64) / 8"))
    (tmp_path / "other.py").write_text(
        "def order(module, *_):\n    return lambda x: module(x.flip(1))\n"
        "def scale(module, *_):\n    return lambda x: module(x * 1.001)\n"
    )
    for name, verdict in (("order", "ok"), ("scale", "mismatch")):
        ran = cli("check", "0.py", "1.py", "2.py", "--target", f"other.py:{name}", "--json")
        assert [line["verdict"] for line in ran.lines] == [verdict] * 3


def test_a_lost_write_to_a_buffer_is_reduced_to_a_repro_that_fails(cli, misjudged):
    target = f"{misjudged}/targets.py:forgets_buffers"
    result = cli("reduce", misjudged / "writes_buffer.py", "--target", target, "--json").json
    assert result["confirmed"] and "leaves a buffer with" in result["title"]


@pytest.mark.slow
def test_a_complex128_input_reaches_a_repro(cli, misjudged):
    case = misjudged / "complex128_beside_a_bug.py"
    result = cli("reduce", case, "--target", "inductor", "--json").json
    assert result["confirmed"] and result["title"].startswith("floor_divide")
    repro = (cli.folder / result["repro"]).read_text()
    assert "fp64_ref=exact" in repro and "atol" not in repro  # as PyTorch asks of fuzzers


def test_onnxs_evaluator_is_not_believed_where_it_is_wrong(cli, misjudged):
    models = sorted(misjudged.glob("*.onnx"))
    ran = cli("check", *models, "--target", "onnxruntime", "--json")
    assert [line["verdict"] for line in ran.lines] == ["ok"] * len(models)


@pytest.mark.slow
def test_an_ordinary_python_error_is_no_refusal_on_a_built_in_target(cli, tmp_path, misjudged):
    (tmp_path / "sitecustomize.py").write_text(
        "import onnxruntime\nonnxruntime.InferenceSession = lambda *a, **k: None < 1\n"
    )
    ran = cli("check", misjudged / "linear.py", "-t", "onnxruntime", "--json", PYTHONPATH=tmp_path)
    assert ran.json["verdict"] == "crash" and "not supported between" in ran.json["detail"]


def test_a_child_process_counts_against_the_memory_limit(cli, misjudged):
    flags = "--target", f"{misjudged}/targets.py:child_takes_memory", "--memory", "300M", "--json"
    ran = cli("check", misjudged / "linear.py", *flags)
    assert ran.json["detail"] == "took more than 300 MiB of memory"


@pytest.mark.parametrize("ends", ["well", "badly"])
def test_what_a_target_starts_ends_with_its_check(verdicts, tmp_path, ends):
    verdicts(
        f"leaves_a_daemon,note={tmp_path}/pid,ends={ends}", "linear.py", flags=["--unconfined"]
    )
    pid = int((tmp_path / "pid").read_text())
    if survived := psutil.pid_exists(pid):
        os.kill(pid, 9)
    assert not survived


def test_a_flood_of_output_is_capped(cli, misjudged, plugins):
    ran = cli("check", misjudged / "linear.py", "--target", f"{plugins}:floods", "--json")
    assert int(re.fullmatch(r"ValueError: its log has (\d+) MiB", ran.json["detail"])[1]) < 150


def test_odd_files_get_one_message_each_and_the_rest_are_checked(cli, tmp_path, misjudged):
    folder = tmp_path / "a, b"
    folder.mkdir()
    (folder / "t.py").write_text((misjudged / "targets.py").read_text())
    (tmp_path / "quotes.md").write_text(">" * 100_000 + " ```python\nimport torch\n```\n")
    (tmp_path / "signs.md").write_text("```python\nx = " + "-" * 100_000 + "1\n```\n")
    files = ["quotes.md", "signs.md", misjudged / "linear.py"]
    ran = cli("check", *files, "--target", f"{folder}/t.py:correct", "--json")
    assert (ran.status, ran.json["verdict"], len(ran.err.splitlines())) == (2, "ok", 2)
    assert "nests quotes over 32 deep" in ran.err
