"""One short real campaign on each main target, through to a repro that fails by itself."""

import subprocess
import sys

import pytest

SMALL = "--max-ops 2 --seed 1 --jobs 1 --no-compare --json"


@pytest.mark.parametrize(
    ("target", "flags", "title", "blamed"),
    [
        ("tvm", "--ops Expand --cases 12", "Expand", "Expand._impl_v13"),
        ("onnxruntime", "--ops avg_pool2d --cases 20", "divisor_override", "avg_pool"),
        ("inductor", "--ops floor_divide --features special --cases 8", "floor_divide", ""),
    ],
)
def test_a_campaign_finds_reduces_and_blames_a_real_bug(cli, target, flags, title, blamed):
    result = cli("run", "--target", target, "--dtypes", "float32", *f"{flags} {SMALL}".split()).json
    (finding, *_) = (each for each in result["findings"] if title in each["title"])
    assert finding["confirmed"] and finding["ops"] <= 2 and result["errors"] == 0
    assert blamed in (finding["blame"] or {"function": ""})["function"]
    assert result["cpu"].keys() == {"generate", "check", "triage"} and min(result["cpu"].values())
    ran = subprocess.run([sys.executable, finding["repro"]], cwd=cli.folder, capture_output=True)
    assert ran.returncode == 1


def test_the_built_in_compiler_gives_no_finding(cli):
    result = cli("run", "--target", "llvm", "--cases", 150, *SMALL.split()).json
    assert result["findings"] == [] and result["verdicts"]["ok"] > 120


def test_a_new_fault_in_an_op_with_a_known_one_is_news(cli, unseen):
    flags = f"--ops tanh,add --dtypes float16,float32 --cases 100 --fail-on-new {SMALL}".split()
    command = "run", "--target", f"{unseen}/targets.py:tanh_with_faults", *flags
    first, again, patched = cli(*command), cli(*command), cli(*command, PATCHED=1)
    assert [each.status for each in (first, again, patched)] == [1, 0, 1]
    assert [len(each.json["findings"]) for each in (first, again, patched)] == [1, 1, 2]
