"""Whole campaigns, through the command, on targets that misbehave on purpose."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest


def test_a_bug_is_shown_once_then_fixed_then_regressed(campaign, cli, plugins, tmp_path):
    mine = tmp_path / "my compiler.py"
    broken, mended = (plugins.read_text() + f"\ntarget = {name}\n" for name in ("wrong", "correct"))
    mine.write_text(broken)
    ran = campaign(f"{mine}:target", "--fail-on-new")
    (finding,) = ran.json["findings"]
    assert (ran.status, ran.json["cases"], finding["ops"]) == (1, 40, 1)
    assert (
        finding["title"].startswith("tanh gives")
        and "x.tanh()" in cli("show", finding["id"][:4]).out
    )

    def repro_status():
        return subprocess.run(
            [sys.executable, finding["repro"]], cwd=tmp_path, capture_output=True
        ).returncode

    assert repro_status() == 1
    mine.write_text(mended)
    assert repro_status() == 0
    assert cli("replay", "--json").json["findings"][0]["status"] == "fixed"
    mine.write_text(broken)
    assert cli("replay", "--junit", "results.xml", "--fail-on-regression").status == 1
    assert ElementTree.parse(tmp_path / "results.xml").getroot().get("failures") == "1"
    cli("mark", finding["id"], "IGNORED", "--reason", "ours")
    assert cli("list", "--json").json == {"findings": []}
    assert cli("list", "--all", "--json").json["findings"][0]["status"] == "ignored"


def test_a_known_bug_does_not_hide_another_and_ignore_rules_apply(campaign, cli, tmp_path):
    (tmp_path / "fuzz.toml").write_text("\ufeff[run]\nfeedback = false\n[[ignore]]\nop = 'sin'\n")
    shown = campaign("two_causes").json["findings"]
    assert [each["title"].split()[0] for each in shown] == ["tanh"]
    everything = cli("list", "--all", "--json").json["findings"]
    assert sorted(each["title"].split()[0] for each in everything) == ["sin", "tanh"]
    assert sum(each["hits"] for each in everything) > 10


def test_a_rule_for_one_op_does_not_hide_its_fault_in_another(campaign, cli, tmp_path):
    (tmp_path / "fuzz.toml").write_text("\ufeff[run]\nfeedback = false\n[[ignore]]\nop = 'sin'\n")
    ran = campaign("two_bugs", "--fail-on-new", "--exclude-ops", "tanh", cases=15)
    assert (ran.status, ran.json["findings"]) == (0, [])
    assert [each["status"] for each in cli("list", "--all", "--json").json["findings"]] == [
        "ignored"
    ]
    ran = campaign("two_bugs", "--fail-on-new")
    repros = [path for each in ran.json["findings"] for path in each["repros"]]
    assert ran.status == 1 and any("x.tanh()" in (tmp_path / each).read_text() for each in repros)


def test_a_segfault_is_a_finding_and_the_campaign_goes_on(campaign):
    result = campaign("segfaults").json
    (finding,) = result["findings"]
    assert "SIGSEGV" in finding["title"] and finding["confirmed"] and finding["ops"] == 1
    assert result["verdicts"]["ok"] > 20


@pytest.mark.slow
def test_a_target_that_eats_memory_or_hangs_is_stopped(cli, plugins, tmp_path):
    from corpus.regression import CASES

    case = (CASES / "founding" / "hardswish_float64.py").read_text()
    (tmp_path / "case.py").write_text(case.replace("torch.nn.functional.hardswish(x)", "x.tanh()"))
    greedy = cli(
        "check", "case.py", "--target", f"{plugins}:eats_memory", "--memory", "300M", "--json"
    )
    assert (greedy.json["verdict"], greedy.json["detail"]) == (
        "crash",
        "took more than 300 MiB of memory",
    )
    stuck = cli("check", "case.py", "--target", f"{plugins}:hangs", "--timeout", "3s", "--json")
    assert (stuck.status, stuck.json["verdict"]) == (1, "timeout")


def test_what_a_target_lacks_is_learnt_and_is_no_finding(campaign, cli):
    result = campaign("lacks", cases=300).json
    assert result["findings"] == [] and 0 < result["verdicts"]["unsupported"] < 45
    assert cli("support", "--json").json["support"][0]["lacks"] == {"tanh": ["every dtype"]}


def test_a_compilers_message_cannot_drive_the_terminal(campaign, cli):
    (finding,) = campaign("raises", cases=10).json["findings"]
    shown = cli("show", finding["id"]).out + cli("list").out
    assert "\x1b" not in shown and r"\x1b[31m[red]" in shown


def test_a_failure_that_only_shows_in_a_pack_is_a_finding(campaign):
    result = campaign("crowded", "--ops", "neg", "--pack", 8, "--max-ops", 1, cases=8).json
    assert result["verdicts"]["ok"] == 8
    assert "out of registers" in result["findings"][0]["title"]


@pytest.mark.slow
def test_without_feedback_the_programs_do_not_depend_on_jobs(campaign, tmp_path):
    (tmp_path / "logged.py").write_text(
        "import os\n"
        "def target(module, inputs, dynamic_shapes):\n"
        "    with open(os.environ.get('LOG', 'log'), 'a') as log:\n"
        "        print(repr((module.forward.__code__.co_names, inputs)).replace('\\n', ''), "
        "file=log)\n"
        "    return module\n"
    )

    def programs(jobs, out):
        campaign(
            "logged.py:target",
            "--no-feedback",
            "--pack",
            1,
            "--jobs",
            jobs,
            "--out",
            out,
            cases=100,
        )
        lines = sorted((tmp_path / "log").read_text().splitlines())
        (tmp_path / "log").unlink()
        return lines

    first = programs(1, "a")
    assert len(first) == 100 and first == programs(2, "b")
    continued = programs(1, "a")
    assert len(continued) == 100 and len(set(first) & set(continued)) < 10


@pytest.mark.slow
def test_gen_writes_the_same_files_for_the_same_seed(cli, tmp_path):
    for out in ("a", "b"):
        cli("gen", "--count", 20, "--seed", 5, "--out", out)
    first, second = ({p.name: p.read_text() for p in (tmp_path / out).iterdir()} for out in "ab")
    assert len(set(first.values())) == 20 and first == second


def test_another_interpreter_needs_no_opsift(campaign, tmp_path):
    """As with ssh, the command's words go through a second shell, which prints a banner."""
    import sysconfig
    import venv

    venv.create(tmp_path / "other")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "other")}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    lacking = subprocess.run(
        [tmp_path / "other/bin/python", "-Ic", "import fuzz"], capture_output=True
    )
    assert b"No module named 'fuzz'" in lacking.stderr
    (tmp_path / "remote").write_text('echo Welcome\nexec sh -c "$*"\n')
    result = campaign("correct", "--python", f"sh remote {tmp_path}/other/bin/python", cases=5)
    assert result.json["verdicts"]["ok"] == 5


@pytest.mark.slow
def test_large_inputs_find_a_size_limit_and_reduce_to_it(cli, plugins):
    flags = ["--large", "--memory", "512M", "--cases", 4, "--seed", 1, "--jobs", 1, "--json"]
    (finding,) = cli("run", "--target", f"{plugins}:small_transport,megabytes=20", *flags).json[
        "findings"
    ]
    from corpus.program import codec

    folder = Path(cli("show", finding["id"], "--json").json["repro"]).parent
    program = codec.loads((cli.folder / folder / "program.safetensors").read_bytes())
    assert 20e6 < sum(each.value().nbytes for each in program.arguments) <= 22e6
