"""Runs the `console` blocks of each guide, in a copy of the examples.

A command must exit with 0, or with what a following `echo $?` shows. It must print the lines that
are shown, in that order, except for the parts that `VARIES` lists.

Two things are changed to save time. Campaigns and reductions get `--jobs 1`. And a campaign,
whatever its `--time`, gets Ctrl-C at its first finding.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

GUIDES = Path(__file__).parents[2] / "docs" / "guides"
ID = r"\b[0-9a-f]{8}\b"
NUMBER = r"-?\d[\d.]*(?:e[+-]\d+)?"
# Campaigns steer by the clock, so they may meet a bug in another program, or another bug first.
VARIES = {
    "triage-a-script.md": [r"\d+ checks", rf"{NUMBER} times"],
    "bring-up-a-model.md": [],
    "fuzz-your-compiler.md": [
        r"^0:01:00 .* findings",
        r"  \d+ ok .*",
        r"x\d+",
        r", float scalar\) gives .*",
        r"self, x, y",
        r"y, alpha=2.0",
    ],
    "check-a-patch.md": [
        r"x\d+  P\d",
        r"  \d+ ok  .*(?=  \()",
        r"\d+ of \d+(?=\))",
        r"\(constant_value.*",
        r"(?<=Pad \().*",
    ],
    "run-for-a-week.md": [r"mismatch(?=  new)", r"x\d+  P\d .*", r"mismatch: .*"],
}


@dataclass
class Step:
    command: str
    shown: list[str]
    status: int = 0


def blocks(guide, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (GUIDES / guide).read_text(), re.M | re.S)


def steps(guide):
    found = []
    session = "".join(blocks(guide, "console")).replace("\\\n", "")
    for part in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, *lines = part.splitlines()
        if command == "echo $?":
            found[-1].status = int(lines[0])
        else:
            found.append(Step(command, [line for line in lines if line not in ("", "...")]))
    return found


def run(command, folder):
    """The exit status, and the lines of both streams."""
    is_campaign = command.startswith("fuzz run")
    if is_campaign or command.startswith("fuzz reduce"):
        command = f"exec {command} --jobs 1"
    if is_campaign:  # only a limit for the case that nothing is found
        command = re.sub(r"--time \S+", "--time 5m", command)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
    }
    lines = []
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout:
            lines.append(line.rstrip())
            if is_campaign and line.startswith("found "):
                process.send_signal(signal.SIGINT)
                is_campaign = False
    return process.returncode, lines


def missing(shown, printed, varies):
    """The first shown line that was not printed after the one before it."""
    rest = iter(printed)
    for line in shown:
        pattern = ".*".join(map(re.escape, re.split("|".join([ID, *varies]), line)))
        if not any(re.fullmatch(pattern, each) for each in rest):
            return line
    return None


@pytest.mark.parametrize("guide", sorted(each.name for each in GUIDES.glob("*.md")))
def test_a_guides_commands_print_what_it_shows(guide, tmp_path):
    folder = shutil.copytree(GUIDES / "examples", tmp_path / "examples")
    finding = ""
    assert steps(guide)
    for step in steps(guide):
        status, printed = run(re.sub(ID, finding, step.command), folder)
        story = "\n".join([f"$ {step.command}", *printed])
        assert status == step.status, story
        assert missing(step.shown, printed, VARIES[guide]) is None, story
        finding = next((each.split()[1] for each in printed if each.startswith("found ")), finding)


def test_quoted_code_is_in_an_example():
    examples = [each.read_text() for each in (GUIDES / "examples").iterdir() if each.is_file()]
    quoted = [block for guide in VARIES for block in blocks(guide, "(?:python|toml)")]
    assert quoted and [b for b in quoted if not any(b in each for each in examples)] == []


def test_a_changed_or_reordered_line_is_noticed():
    shown = ["7 ops -> 1, in 13 checks", "repro: repro.py"]
    varies = [r"\d+ checks"]
    assert missing(shown, ["7 ops -> 1, in 9 checks", "note", "repro: repro.py"], varies) is None
    assert missing(shown, ["7 ops -> 2, in 13 checks", "repro: repro.py"], varies) == shown[0]
    assert missing(shown, shown[::-1], varies) == shown[1]
