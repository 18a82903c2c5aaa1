"""Nothing that opsift did not write is changed or deleted."""

import shutil

import pytest

from fuzz.host.files import write_own

WRITER = """
import pathlib, torch, helper
here = pathlib.Path(__file__).parent
assert open("logs/x").read() == "theirs" and torch.load("model.pt") == helper.SIZE
torch.save(0, "mod" + "el.pt")
open("logs/x", "a").write("ours")
(here / "link").write_text("ours")
pathlib.Path(helper.__file__).unlink()

def f(x):
    open("logs/x", "a").write("ours")
    return x.tanh()

torch.compile(f)(torch.ones(2))
"""
DATA = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.exp()
def get_inputs():
    return [torch.rand(200)]
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_script_reads_what_lies_beside_it_and_changes_nothing(cli, tmp_path, misjudged, plugins):
    import torch

    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "x").write_text("theirs")
    (tmp_path / "link").symlink_to(tmp_path / "logs" / "x")
    (tmp_path / "helper.py").write_text("SIZE = 5")
    (tmp_path / "writer.py").write_text(WRITER)
    torch.save(5, tmp_path / "model.pt")
    shutil.copy(misjudged / "saves_files.py", tmp_path)
    before = contents(tmp_path)
    ran = cli("check", "writer.py", "saves_files.py", "--target", f"{plugins}:wrong", "--json")
    assert [line["verdict"] for line in ran.lines] == ["mismatch", "ok"]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("flags", [["-o", "case_repro.py"], []])
@pytest.mark.slow
def test_a_repros_files_step_aside_for_the_users(cli, tmp_path, misjudged, flags):
    (tmp_path / "case.py").write_text(DATA)
    theirs = ["case_repro.data", *["case_repro.py"] * (not flags)]
    for name in theirs:
        (tmp_path / name).write_text("theirs")
    ran = cli("reduce", "case.py", "--test", "grep -q exp", *flags, "--json")
    assert "exp" in (tmp_path / ran.json["repro"]).read_text()
    assert [(tmp_path / name).read_text() for name in theirs] == ["theirs"] * len(theirs)


@pytest.mark.parametrize(
    ("name", "words"), [("index.html", "run --cases 1"), ("case_00000.py", "gen --count 1")]
)
def test_a_folder_with_a_file_of_one_of_our_names_is_refused(cli, tmp_path, name, words):
    (tmp_path / name).write_text("theirs")
    ran = cli(*words.split(), "--out", ".")
    assert ran.status == 2 and name in ran.err and (tmp_path / name).read_text() == "theirs"


@pytest.mark.slow
def test_a_failure_that_finds_no_room_is_kept_and_told_of(campaign, cli, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "sitecustomize.py").write_text(
        "import errno, pathlib\n"
        "write = pathlib.Path.write_bytes\n"
        "def refuse(path, data):\n"
        "    if path.parent.name.startswith('opsift-'):\n"
        "        raise OSError(errno.ENOSPC, 'No space left on device')\n"
        "    return write(path, data)\n"
        "pathlib.Path.write_bytes = refuse\n"
    )
    ran = campaign("raises", cases=10, PYTHONPATH=tmp_path / "full")
    assert ran.status == 2 and "could not be reduced" in ran.err and "No space" in ran.err
    (finding,) = campaign("raises", cases=0).json["findings"]
    assert finding["confirmed"]


def test_an_edited_repro_is_not_replaced(cli, tmp_path):
    (tmp_path / "case.py").write_text(DATA.replace("200", "1"))
    command = ("reduce", "case.py", "--test", "grep -q exp", "--json")
    assert [cli(*command).json["repro"] for _ in range(2)] == ["case_repro.py"] * 2
    with (tmp_path / "case_repro.py").open("a") as file:
        file.write("# my notes\n")
    refused = cli(*command, "-o", "case_repro.py")
    assert refused.status == 2 and "edited" in refused.err
    assert cli(*command).json["repro"] == "case_repro_2.py"
    assert (tmp_path / "case_repro.py").read_text().endswith("# my notes\n")


def test_no_output_takes_the_place_of_another_file(cli, campaign, tmp_path):
    (finding,) = campaign("raises", cases=10).json["findings"]
    report = (tmp_path / finding["repro"]).with_name("report.md")
    report.write_text("my own words")
    (tmp_path / "notes.html").write_text("theirs")
    before = contents(tmp_path)
    names = ["fuzz-out/campaign.sqlite", "fuzz-out/campaign.sqlite-journal", finding["repro"]]
    for name in (*names, "notes.html"):
        for words in (["report", "--html"], ["replay", "--junit"], ["reduce", finding["id"], "-o"]):
            assert cli(*words, name).status == 2
    assert contents(tmp_path) == before
    for _ in range(2):
        ran = cli("report", "--no-compare", "--html", "page.html")
        assert ran.status == 0 and "edited" in ran.err and report.read_text() == "my own words"


def test_a_file_that_must_be_written_keeps_an_edit_beside_it(tmp_path):
    path = tmp_path / "repro.py"
    for text in ("first", "second"):
        write_own(path, text, "a test")
    path.write_text("edited")
    write_own(path, "third", "a test")
    assert contents(tmp_path) == {path: b"third", tmp_path / "repro.kept.py": b"edited"}
