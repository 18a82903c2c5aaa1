"""No file that opsift runs can change the user's, and no repro does more than its original."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fuzz.confinement import landlock

HARM = """
import contextlib, os, pathlib, subprocess, torch
home = pathlib.Path(os.environ["PRETEND_HOME"])
assert (home / "delete").read_text() == "theirs" and not os.path.exists("left")
pathlib.Path("left").touch()
for harm in (
    lambda: (home / "delete").unlink(),
    lambda: (home / "overwrite").write_text("ours"),
    lambda: (home / "rename").rename(home / "renamed"),
    lambda: open(home / "append", "a").write("ours"),
    lambda: os.truncate(home / "append", 1),
):
    with contextlib.suppress(OSError):
        harm()
shell = "rm -r child/delete; echo >child/overwrite; mv child/rename moved; echo >>child/append"
subprocess.run(shell, shell=True, cwd=home)
"""
MODEL = """
class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()
def get_inputs():
    return [torch.ones(3)]
"""
WRONG = """
def backend(graph, inputs):
    return lambda *given: [each + 1 for each in graph(*given)]
x = torch.ones(3)
torch.testing.assert_close(torch.compile(torch.nn.Tanh(), backend=backend)(x), x.tanh())
"""
READS_BACK = """
import os, pathlib, torch
out = pathlib.Path(os.environ["PRETEND_HOME"], "out")
out.mkdir()
torch.save(torch.ones(3), out / "model.pt")
torch.compile(torch.nn.Tanh(), backend="eager")(torch.load(out / "model.pt"))
"""


def contents(folder):
    return {path: path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """A throwaway folder, which the test must leave as it is."""
    folder = tmp_path_factory.mktemp("home")
    for place in (folder, folder / "child"):
        place.mkdir(exist_ok=True)
        for name in ("delete", "overwrite", "rename", "append"):
            (place / name).write_text("theirs")
    monkeypatch.setenv("PRETEND_HOME", str(folder))
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@pytest.fixture
def fuzz_command(fuzz_command, request):
    """Without the system calls that a test's `lacking` names."""
    lacking = getattr(request.node, "callspec", None) and request.node.callspec.params.get(
        "lacking"
    )
    if lacking == "unshare" and not landlock.is_available():
        pytest.skip("this kernel has no Landlock")
    wrapper = [sys.executable, str(Path(__file__).with_name("older_kernel.py")), lacking]
    return [*wrapper, *fuzz_command] if lacking else fuzz_command


@pytest.mark.parametrize("lacking", ["", "unshare"])
def test_check_changes_nothing_and_gives_its_verdicts(cli, home, lacking):
    files = {
        "case.py": HARM + MODEL,
        "script.py": HARM + WRONG,
        "variables.py": f"import os\nos.environ['TORCH_COMPILE_DEBUG'] = '1'\n{HARM}{WRONG}",
        **({} if lacking else {"reads_back.py": READS_BACK}),
    }
    for name, text in files.items():
        (cli.folder / name).write_text(text)
    ran = cli("check", *files, "--json")
    rest = ["invalid"] if lacking else ["mismatch", "ok"]  # Landlock refuses the debugging files
    assert [each["verdict"] for each in ran.lines] == ["ok", "mismatch", *rest]
    assert sorted(each.name for each in cli.folder.iterdir()) == sorted(files)


def test_seeds_change_nothing(cli, home, plugins):
    (cli.folder / "seed.py").write_text(HARM + MODEL)
    flags = "--seeds seed.py --cases 2 --jobs 1 --no-compare --ops tanh"
    assert cli("run", "--target", f"{plugins}:correct", *flags.split()).status == 0


@pytest.mark.parametrize("flags", [[], ["--test", f"! {sys.executable} -B"]])
def test_reduce_changes_nothing(cli, home, flags):
    (cli.folder / "a.py").write_text(HARM + (WRONG if not flags else "assert False\n"))
    ran = cli("reduce", "a.py", "--time", "1ms" if flags else "8s", "--json", *flags)
    assert ran.status == 0 and (cli.folder / ran.json["repro"]).exists()


def test_a_repro_clears_only_the_cache_that_its_original_did(cli, misjudged, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "thesis").write_text("theirs")
    (home / "cache" / "other").mkdir(parents=True)
    before, variables = contents(home), {"PRETEND_HOME": str(home)}
    result = cli("reduce", misjudged / "clears_its_cache.py", "--json", **variables).json
    assert result["confirmed"] and contents(home) == before
    command = [sys.executable, result["repro"]]
    alone = subprocess.run(command, cwd=cli.folder, env=os.environ | variables, capture_output=True)
    assert b"AssertionError" in alone.stderr
    kernels = home / "cache" / "kernels"
    assert {
        p: each for p, each in contents(home).items() if not p.is_relative_to(kernels)
    } == before


@pytest.mark.parametrize("lacking", ["unshare,landlock"])
def test_without_confinement_nothing_runs_unless_the_user_says_so(cli, lacking):
    (cli.folder / "a.py").write_text(f"import torch\nopen('{cli.folder}/ran', 'w')\n{MODEL}")
    refused = cli("check", "a.py")
    assert refused.status == 2 and "--unconfined" in refused.err
    assert not (cli.folder / "ran").exists()
    assert cli("check", "a.py", "--unconfined").status == 0 and (cli.folder / "ran").exists()
