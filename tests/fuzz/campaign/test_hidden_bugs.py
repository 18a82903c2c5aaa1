"""However a compiler fails, a campaign shows it: as a finding, or as one that it cannot confirm."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest


def alone(cli, finding):
    command = [sys.executable, finding["repro"]]
    return subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)


def test_arrays_are_compared_as_tensors(campaign, misjudged):
    assert campaign(f"{misjudged}/targets.py:returns_numpy").json["verdicts"]["ok"] == 40


@pytest.mark.parametrize(
    ("name", "words"),
    [("wrong_tanh_in_a_tuple", "tanh gives"), ("panics", "Panic: index out of bounds")],
)
@pytest.mark.slow
def test_a_failure_in_an_unusual_form_is_confirmed(campaign, misjudged, name, words):
    (finding,) = campaign(f"{misjudged}/targets.py:{name}", cases=10).json["findings"]
    assert finding["confirmed"] and words in finding["title"]


@pytest.mark.parametrize("name", ["exits_with_zero", "leaves_quietly"])
@pytest.mark.slow
def test_a_compiler_that_exits_with_0_gets_a_repro_that_does_not(
    campaign, cli, misjudged, plugins, name
):
    mine = cli.folder / "mine.py"
    source = (misjudged / "targets.py" if name.startswith("exits") else plugins).read_text()
    mine.write_text(f"{source}\ntarget = {name}\n")
    (finding,) = campaign("mine.py:target", cases=10).json["findings"]
    assert alone(cli, finding).returncode == 1
    mine.write_text(f"{source}\ntarget = correct\n")
    assert alone(cli, finding).returncode == 0


@pytest.mark.parametrize("name", ["only_in_a_campaign", "only_once"])
@pytest.mark.slow
def test_a_failure_that_cannot_be_confirmed_is_told_of_and_fails_the_run(campaign, name):
    ran = campaign(name, "--fail-on-new", cases=10)
    assert (ran.status, ran.json["findings"]) == (1, [])
    assert "1 failure could not be confirmed" in ran.err


@pytest.mark.slow
def test_replay_calls_a_bug_fixed_only_when_its_program_passes(campaign, cli, plugins):
    def replayed(name):
        (cli.folder / "mine.py").write_text(f"{plugins.read_text()}\ntarget = {name}\n")
        return cli("replay", "--json").json["findings"][0]["status"]

    (cli.folder / "mine.py").write_text(f"{plugins.read_text()}\ntarget = wrong\n")
    campaign("mine.py:target", cases=10)
    assert [replayed(name) for name in ("lacks", "correct", "raises")] == [
        "skipped",
        "fixed",
        "fixed",
    ]


def test_an_op_is_not_lacking_because_a_refusal_holds_its_name(campaign, cli, plugins):
    flags = "--ops sort,argsort --dtypes float32 --min-ops 3 --max-ops 4 --cases 40 --seed 1"
    cli("run", "--target", f"{plugins}:lacks_argsort", *flags.split(), "--no-compare")
    lacks = cli("support", "--json").json["support"][0]["lacks"]
    assert {op.partition(".")[0] for op in lacks} == {"argsort"}


def test_a_message_cannot_end_a_string_of_the_script_in_a_report(campaign, cli, misjudged):
    (finding,) = campaign(f"{misjudged}/targets.py:quotes_in_error", cases=10).json["findings"]
    report = (cli.folder / finding["repro"]).with_name("report.md").read_text()
    tree = ast.parse(re.search(r"```python\n(.*?)```", report, re.DOTALL)[1])
    assert "print(1)" in ast.get_docstring(tree)
    assert "print" not in {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}


def test_no_part_of_a_secret_is_stored_or_shown(campaign, cli):
    secrets = {"LONG_TOKEN": "qzjx" * 20, "ODD_TOKEN": "vkwp\\'\"\nvkwpy", "BRIEF_TOKEN": "jw7xq"}
    ran = campaign("leaks", cases=10, **secrets)
    replayed = cli("replay", "--junit", "results.xml", **secrets)
    assert "SECRET" in ran.json["findings"][0]["title"]
    stored = [path.read_bytes() for path in cli.folder.rglob("*") if path.is_file()]
    for data in (ran.out.encode(), replayed.out.encode(), *stored):
        assert not re.search(b"qzjx|vkwp|jw7xq", data)
    assert ElementTree.parse(cli.folder / "results.xml").getroot().get("failures") == "1"


RULES = {
    'target = "targets.py:wrong_tanh"': None,
    'verdict = "Mismatch"': None,
    'op = "aten.Tanh.default"': None,
    'verdict = "mismatches"': "mismatches",
    'target = "tmv"': "tmv",
    'target = "absent.py:f"': "absent.py:f",
    'op = "tanhh"': "tanhh",
}


@pytest.mark.slow
def test_an_ignore_rule_matches_or_is_refused_by_name(campaign, cli, misjudged):
    def run(*rules):
        rules = "".join(f"{rule}\n" for rule in rules)
        (cli.folder / "fuzz.toml").write_text(f'version = "1"\n[[ignore]]\n{rules}')
        return campaign(f"{misjudged}/targets.py:wrong_tanh", cases=10)

    for rule, name in RULES.items():
        if name:
            ran = run(rule)
            assert ran.status == 2 and name in ran.err
    assert run(*(rule for rule, name in RULES.items() if not name)).json["findings"] == []
    assert cli("list", "--all", "--json").json["findings"][0]["status"] == "ignored"


@pytest.fixture
def deadly_eager(tmp_path):
    """A folder for PYTHONPATH, under which eager's `cosh` of over four elements kills Python."""
    (tmp_path / "deadly").mkdir()
    (tmp_path / "deadly" / "sitecustomize.py").write_text(
        "import ctypes, sys\n"
        "if '-c' in sys.orig_argv:\n"
        "    import torch\n"
        "    def cosh(x):\n"
        "        return ctypes.string_at(0) if x.numel() > 4 else (x.exp() + (-x).exp()) / 2\n"
        "    library = torch.library.Library('aten', 'IMPL')\n"
        "    library.impl('cosh', cosh, 'CPU')\n"
    )
    return tmp_path / "deadly"


@pytest.mark.slow
def test_a_crash_of_eager_costs_one_program_and_is_pytorchs(cli, plugins, deadly_eager):
    flags = "--ops cosh,neg,relu,add --dtypes float32 --max-ops 2 --seed 1 --json".split()  # noqa: SIM905
    ran = cli("gen", "--count", 8, "--out", "cases", *flags, PYTHONPATH=deadly_eager)
    assert len([*cli.folder.glob("cases/*.py")]) == 8 and "cosh crashes eager" in ran.err
    assert "cosh" in (cli.folder / Path(ran.json["crashes"][0])).read_text()
    flags += ["--target", f"{plugins}:correct", "--jobs", 1, "--no-compare"]
    result = cli("run", "--cases", 8, *flags, PYTHONPATH=deadly_eager).json
    assert (result["verdicts"]["ok"], result["errors"]) == (8, 0)
    (finding,) = result["findings"]
    report = (cli.folder / finding["repro"]).with_name("report.md").read_text()
    assert finding["target"] == "eager"
    assert "PyTorch version: " in report and "`topic: fuzzer`" in report
