import subprocess
import sys
from pathlib import Path

TARGETS = Path(__file__).with_name("targets.py")
FLAGS = ("--seed", 1, "--jobs", 1, "--json", "--no-compare")


def test_it_resumes_ends_and_fills_the_table(cli):
    flags = ("--target", f"{TARGETS}:ignores_the_sorter", "--ops", "searchsorted,neg", *FLAGS)
    first = cli("sweep", *flags, "--cases", 2).json
    assert first["cases"] == 2 and first["swept"]["done"] == 2
    second = cli("sweep", *flags).json
    assert second["swept"]["done"] == second["swept"]["of"] == first["swept"]["of"]
    (found,) = second["findings"]
    assert "searchsorted" in found["title"] and "sorter" in found["title"]
    (table,) = cli("support", "--json").json["support"]
    assert table["ops"]["neg"]["int8"] == "passed" and "bool" not in table["ops"]["neg"]
    assert table["ops"]["searchsorted.Tensor"]["float32"] == "failed"
    assert "BUG" in cli("support").out


def test_results_for_rejected_inputs_are_one_finding_for_each_cause(cli):
    flags = (
        "--target",
        f"{TARGETS}:has_every_kernel",
        "--ops",
        "gelu,silu,mish",
    )
    (found,) = cli("sweep", *flags, *FLAGS).json["findings"]
    assert "gives a result where eager raises" in found["title"]
    assert found["priority"] == 3 and found["hits"] > 2
    repro = cli.folder / "fuzz-out" / "findings" / found["id"] / "repro.py"
    assert b"AssertionError" in subprocess.run([sys.executable, repro], capture_output=True).stderr
    assert cli("check", repro, "--target", "eager").status == 0


def test_flags_that_steer_are_refused(cli):
    ran = cli("sweep", "--large")
    assert ran.status == 2 and "fuzz run" in ran.err
