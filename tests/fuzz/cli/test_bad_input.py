import subprocess
import sys

import pytest

from corpus.regression import CASES

GOOD = (CASES / "founding" / "hardswish_float64.py").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.py"], "missing.py does not exist"),
        (["reduce", "missing.py"], "missing.py does not exist"),
        (["run", "--target", "tmv"], "unknown target"),
        (["run", "--time", "soon"], "bad duration"),
        (["run", "--time", "0s"], "bad duration"),
        (["run", "--memory", "lots"], "bad size"),
        (["run", "--dtypes", "float33"], "did you mean float32"),
        (["run", "--python", "no-such-python"], "cannot start no-such-python"),
        (["run", "--config", "missing.toml"], "cannot read missing.toml"),
        (["run", "--scheduler", "tls://127.0.0.1:1"], "needs certificates"),
        (["list"], "no campaign in fuzz-out"),
        (["run", "--target", "missing.py:f"], "cannot read"),
    ],
)
def test_bad_usage_gets_one_message(cli, arguments, message):
    ran = cli(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err and len(ran.err.splitlines()) == 1


def test_each_bad_file_gets_one_message_and_the_rest_are_checked(cli, tmp_path, plugins):
    files = {
        "syntax.py": "def (",
        "empty.py": "import torch",
        "rejected.py": GOOD.replace("hardswish(x)", "linear(x, x)"),
        "from windows.PY": "\ufeff" + GOOD.replace("\n", "\r\n"),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, newline="")
    ran = cli("check", *files, "--target", f"{plugins}:correct", "--json")
    assert ran.status == 2
    assert [line["verdict"] for line in ran.lines] == ["invalid", "ok"]
    first, second = ran.err.splitlines()
    assert "syntax.py:1" in first and "Model" in second


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run", "not valid TOML"),
        ("[run]\ntiem = '1s'", "no key 'tiem'"),
        ("version = 2", "upgrade opsift"),
        ("[[ignore]]\nmatch = '('", "no regular expression"),
        ("[[ignore]]\nreason = 'all'", "would hide every finding"),
    ],
)
def test_a_bad_configuration_names_the_cause(cli, tmp_path, text, message):
    (tmp_path / "fuzz.toml").write_text(text)
    ran = cli("run")
    assert ran.status == 2 and message in ran.err


def test_the_command_line_does_not_import_torch():
    code = "import sys, fuzz.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_targets_lists_versions_and_options(cli):
    rows = {row["name"]: row for row in cli("targets", "--json").json["targets"]}
    assert rows["tvm"]["versions"]["apache-tvm"] and "onnx" in rows["tvm"]["options"]["frontend"]
