import signal
import subprocess
import sys
import time

import pytest

CASE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        x = x.sin()
        for _ in range(6):
            x = (x + 1).abs().neg()
        return x.tanh().relu()
def get_inputs():
    return [torch.linspace(-1, 1, 24).reshape(4, 6)]
"""


@pytest.fixture
def case(tmp_path):
    path = tmp_path / "my case.py"
    path.write_text(CASE)
    yield path
    assert path.read_text() == CASE


@pytest.mark.slow
def test_the_same_bug_is_kept_and_another_is_saved(cli, case, plugins):
    result = cli("reduce", case, "--target", f"{plugins}:raises_or_wrong", "--json").json
    assert (result["verdict"], result["ops_before"], result["ops_after"]) == ("crash", 21, 1)
    assert result["confirmed"] and "tanh" in (cli.folder / result["repro"]).read_text()
    (other,) = result["other_findings"]
    assert cli("reduce", other, "--json").json["title"].startswith("sin gives")
    assert cli("list", "--json").json["findings"][0]["confirmed"]


@pytest.mark.slow
def test_a_flaky_failure_is_reduced_and_its_rate_reported(cli, case, plugins):
    result = cli("reduce", case, "--target", f"{plugins}:flaky", "--jobs", 1, "--json").json
    failed, tried = result["reproduced"]
    assert result["ops_after"] == 1 and 0 < failed < tried


def test_an_input_that_does_not_fail_exits_with_1(cli, case, plugins):
    ran = cli("reduce", case, "--target", f"{plugins}:correct", "-o", "repro.py")
    assert ran.status == 1 and "does not fail" in ran.err
    assert not (cli.folder / "repro.py").exists()


def test_the_input_cannot_be_the_output(cli, case):
    assert cli("reduce", case, "-o", case).status == 2


def test_any_command_can_be_the_judge(cli, case):
    assert cli("reduce", case, "--test", "grep -q 'relu'", "--json").json["ops_after"] == 1


def test_an_interrupted_reduction_leaves_its_best_so_far(fuzz_command, case, tmp_path):
    command = [*fuzz_command, "reduce", case, "--test", "sleep 1; grep -q tanh", "-o", "best.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "best.py").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "The best so far" in process.stdout.read()
    assert "tanh" in (tmp_path / "best.py").read_text()


@pytest.mark.parametrize(
    ("case", "target", "shown"),
    [
        ("returns_range", "wrong_range", "range(0, 99)"),
        ("tanh", "folds_its_inputs", "Mismatched elements"),
        ("clones", "clone_is_skipped", "((True, True), (False, False))"),
        ("only_prints", "", "AssertionError"),
    ],
)
def test_a_repro_shows_what_a_caller_sees_beside_values(cli, unseen, case, target, shown):
    named = ["--target", f"{unseen}/targets.py:{target}"] * bool(target)
    assert cli("reduce", unseen / f"{case}.py", *named, "-o", "repro.py").status == 0
    ran = subprocess.run(
        [sys.executable, "repro.py"], cwd=cli.folder, capture_output=True, text=True
    )
    assert ran.returncode == 1 and shown in ran.stderr
    text = (cli.folder / "repro.py").read_text()
    assert "setrlimit" not in text and (target or "torch.compile" in text)


@pytest.mark.parametrize("has_scenario", [False, True])
def test_at_the_deadline_the_best_so_far_is_handed_over(cli, plugins, has_scenario):
    (cli.folder / "slow.py").write_text(
        f"import runpy, time\nwrong = runpy.run_path({str(plugins)!r})['wrong']\n"
        "def build(*args):\n    time.sleep(1)\n    return wrong(*args)\n"
    )
    scenario = "\ndef scenario(model, compiled):\n    return {'output': compiled(*get_inputs())}\n"
    (case := cli.folder / "other.py").write_text(CASE + scenario * has_scenario)
    result = cli("reduce", case, "-t", "slow.py:build", "--time", "8s", "--jobs=1", "--json").json
    assert result["finished"] is False and result["verdict"] == "mismatch"
    assert result["title"] and "tanh" in (cli.folder / result["repro"]).read_text()
