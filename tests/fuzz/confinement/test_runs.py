"""One confined run: what it can see, what it leaves, and what it is known to have done."""

import os
import shutil
import subprocess
import tempfile
import time
import traceback
from pathlib import Path

import pytest

from fuzz.confinement import overlay
from fuzz.confinement.footprint import DELETES, WRITES, is_within
from fuzz.confinement.run import confined
from fuzz.confinement.scratch import scratch_copy
from fuzz.host import temporary
from fuzz.host.cache import trim

NOBODY = 65534


def in_a_fork(work):
    if (pid := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0


@pytest.fixture
def footprint(tmp_path, monkeypatch):
    (tmp_path / "sent" / "logs").mkdir(parents=True)
    (tmp_path / "sent" / "logs" / "x").write_text("theirs")
    (tmp_path / "home" / "cache" / "x").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "sent")
    with scratch_copy(tmp_path / "sent" / "a.py") as copy:

        def run(code):
            def work():
                run.enter_watched()
                os.chdir(copy.parent)
                names = {"os": os, "shutil": shutil, "tempfile": tempfile, "Path": Path}
                exec(compile(code, copy, "exec"), names | {"home": tmp_path / "home"})

            with confined(copy.parent, enforced=True) as run:
                in_a_fork(work)
            return run.footprint

        yield run


@pytest.mark.parametrize(
    ("original", "candidate"),
    [
        ("shutil.rmtree(home / 'cache' / 'x')", "shutil.rmtree(home / 'cache')"),
        ("shutil.rmtree(home / 'no' / 'x', True)", "shutil.rmtree(home / 'no', True)"),
        ("os.system(f'rm -rf {home}/no/x')", "os.system(f'rm -rf {home}/no')"),
        ("os.remove('logs/x')", "shutil.rmtree('logs')"),
        ("open('logs/x', 'a')", "os.remove('logs/x')"),
        ("shutil.rmtree(tempfile.mkdtemp())", "shutil.rmtree(tempfile.gettempdir(), True)"),
        ("open(home / 'cache' / 'a', 'w')", "open(home / 'a', 'w')"),
    ],
)
def test_a_candidate_that_reaches_further_is_told_from_its_original(footprint, original, candidate):
    allowed = footprint(original)
    assert is_within(footprint(original), allowed) and is_within(footprint("pass"), allowed)
    assert not is_within(footprint(candidate), allowed)


def test_names_that_are_made_up_anew_make_no_difference(footprint):
    code = "Path(tempfile.mkdtemp(dir='.'), 'a').touch(); (home / f'run{os.getpid()}').touch()"
    assert is_within(footprint(code), footprint(code))


def test_what_a_child_does_is_seen_too(footprint, tmp_path):
    found = footprint("os.system(f'cd {home}; rmdir cache/x; touch new')")
    assert {(DELETES, f"{tmp_path}/home/cache/x"), (WRITES, f"{tmp_path}/home/new")} <= found


def test_each_run_starts_clean(footprint):
    for _ in range(2):
        footprint(
            "assert Path('logs/x').read_text() == 'theirs'\n"
            "for place in map(Path, ('.', '..', home, tempfile.gettempdir(), '/dev/shm')):\n"
            "    (place / 'left-by-a-test').touch(exist_ok=False)\n"
            "Path('logs/x').write_text('ours!!')\n"
            "os.chmod('logs', 0)"
        )


def test_a_user_without_rights_is_confined_too():
    with temporary.folder() as top:
        if os.geteuid() == 0:
            os.chown(top, NOBODY, NOBODY)

        def as_a_user():
            if os.geteuid() == 0:
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
                overlay.call("prctl", 4, 1)  # or its own /proc would stay root's
            os.chdir(top)
            for name in ("layers", "home/cache"):
                (top / name).mkdir(parents=True)
            (top / "home/cache/x").write_text("theirs")
            in_a_fork(harm)
            assert (top / "home/cache/x").read_text() == "theirs"
            assert (DELETES, f"{top}/home/cache") in set(overlay.changes(top / "layers"))

        def harm():
            overlay.enter(top / "layers", [])
            subprocess.run("rm -r cache; mkdir cache", shell=True, cwd=top / "home", check=True)
            assert not (top / "home/cache/x").exists()

        in_a_fork(as_a_user)


def test_only_what_a_script_names_is_copied_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (".venv/x", ".cache/x", "env/pyvenv.cfg", "train.data/x", "ckpt_1.pt", "sets/x"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("w") as file:
            file.truncate(65 << 20 if name[0] in "tcs" else 1)
    text = "venv = cache = env = train.data\nload(f'ckpt_{n}.pt', 'sets/x')"
    with scratch_copy(tmp_path / "a.py", text) as copy:
        files = {str(p.relative_to(copy.parent)) for p in copy.parent.rglob("*") if p.is_file()}
    assert files == {"ckpt_1.pt", "sets/x"}


def test_old_kernels_of_every_kind_leave_the_cache_and_no_link_is_followed(tmp_path):
    names = ["cache/triton/0/KEY/k.cubin", "cache/cabc/model.so", "cache/ab/a.h", "theirs/x"]
    for path in (tmp_path / name for name in (*names, "cache/ab/new.so")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "cache" / "xy").symlink_to(tmp_path / "theirs")
    for path in (each for each in tmp_path.rglob("*") if each.name != "new.so"):
        os.utime(path, (0, time.time() - 3600), follow_symlinks=False)
    trim(tmp_path / "cache")
    left = {each.name for each in tmp_path.rglob("*")}
    assert left == {"cache", "ab", "a.h", "new.so", "trimmed", "theirs", "x"}


def test_a_targets_temporary_files_go_even_if_it_dies(cli, tmp_path_factory):
    (cli.folder / "t.py").write_text(
        "import os, tempfile\ndef build(module, *_):\n    tempfile.mkdtemp()\n    os.abort()\n"
    )
    folder = tmp_path_factory.mktemp("t")
    flags = "--target t.py:build --cases 1 --jobs 1 --no-compare --ops neg --max-ops 1 --json"
    assert cli("run", *flags.split(), TMPDIR=folder).json["verdicts"]["crash"]
    assert not list(folder.iterdir())
