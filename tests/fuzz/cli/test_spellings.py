"""What a user means is understood, however it is usually written, and in any locale."""

import pytest
import typer

from corpus.errors import InputError
from fuzz.cli import app
from fuzz.cli.options import duration, size
from fuzz.generator import Settings
from fuzz.reports.report import Reporter
from fuzz.targets.declaration import read_declaration

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": 0, "PYTHONUTF8": 0}


def test_dtypes():
    given = ["FLOAT32", "fp16", "BF16", "torch.double", "np.int8", "long"]
    meant = ("float32", "float16", "bfloat16", "float64", "int8", "int64")
    assert Settings(dtypes=given).dtypes == meant
    assert read_declaration({"dtypes": given}, "it").dtypes == meant


def test_durations_and_sizes():
    times = ("10min", "10 Minutes", "600", "9m60sec", "0.5 hr", "1h 30m", "500ms", "1week")
    assert list(map(duration, times)) == [600, 600, 600, 600, 1800, 5400, 0.5, 604_800]
    sizes = ("4G", "4 GiB", "4096mb", "4194304K", "4294967296B")
    assert set(map(size, sizes)) == {4 << 30} and size("1T") == 1 << 40


@pytest.mark.parametrize(
    ("read", "text"), [(duration, "1 0m"), (duration, "1month"), (duration, "1h30"), (size, "4")]
)
def test_what_could_mean_two_things_is_refused(read, text):
    with pytest.raises(InputError):
        read(text)


@pytest.mark.parametrize(
    "words",
    [
        "run --config=~/no",
        "run --seeds=~/no",
        "run --python=~/no",
        "ir ~/no",
        "reduce ~/no",
        "list --out=~/no",
    ],
)
def test_a_path_may_start_at_home(words, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"{tmp_path}/no"):
        typer.main.get_command(app).main(words.split(), standalone_mode=False)
    with pytest.raises(InputError, match=f"{tmp_path}/no"):
        Reporter("~/no")


def test_an_ascii_locale_takes_any_text(cli, tmp_path):
    (tmp_path / "modèle.py").write_text("def build(*_):\n    raise ValueError('pavé')\n", "utf-8")
    settings = '[run]\nout = "~/sortié"\ntarget = "~/modèle.py:build"\ncases = 1\nmax-ops = 1\n'
    (tmp_path / "fuzz.toml").write_text(settings, "utf-8")
    ran = cli("run", "--seed=1", "--jobs=1", "--no-compare", HOME=tmp_path, **ASCII)
    assert ran.status == 0 and "pavé" in ran.out
    listed = cli("list", "--out", "sortié", PYTHONIOENCODING="ascii", **ASCII)
    assert listed.status == 0 and r"pav\xe9" in listed.out
