"""What leaves the machine holds only what the repro needs."""

import re
import time

import pytest

from corpus.secrets import redact
from fuzz.reports.privacy import Scrubber
from fuzz.reports.report import BODY_BYTES, Reporter


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("in /srv/skunk/npu/lower.py:12: bad", "in lower.py:12: bad"),
        ("see /mnt/skunk works/new chip (v2)/lower.py for a/b", "see lower.py for a/b"),
        ("/home/ann/Bob's skunk, old/x.cc:3", "x.cc:3"),
        ('File "/opt/skunk; v1.2 [x]/my passes.py", line 3', 'File "my passes.py", line 3'),
        ("no folder '/data/skunk works' or /srv/skunk.", "no folder 'PATH' or PATH."),
        ("g++ -I/srv/skunk/inc -L/srv/skunk/lib ~/skunk/a.cc", "g++ -IPATH -LPATH a.cc"),
        (r"file:///srv/skunk/a.so b'x\n/srv/skunk/b.so'", r"file://a.so b'x\nb.so'"),
        ("/srv/my skunk/env/lib/python3.12/site-packages/tvm/ir.py", "tvm/ir.py"),
        ("ran '/srv/skunk/cc -o /srv/skunk/a.o -O2' twice", "ran 'PATH -o a.o -O2' twice"),
        ("Error('/srv/skunk/a.cc:3: no tiling')", "Error('a.cc:3: no tiling')"),
        ("https://e.test/a/b (a+b)/c/d x / y src/core/a.cc >/dev/null", None),
    ],
)
def test_no_absolute_path_keeps_its_folders(text, left):
    assert Scrubber().text(text) == (left or text)


def test_a_folder_whose_name_ends_in_more_words_is_found_on_the_disk(tmp_path):
    (folder := tmp_path / "Skunk Inc. works").mkdir()
    assert Scrubber().text(f"{folder} is full") == "PATH is full"
    assert Scrubber().text(f"{folder}/gone.py is full") == "gone.py is full"


def test_a_long_line_that_is_almost_a_path_takes_no_time():
    started = time.monotonic()
    for text in ("/a" + " b" * 5000, "/" + "a(b) " * 2000, "'/a" * 3000, "/a b" * 3000):
        Scrubber().text(text)
    assert time.monotonic() - started < 5


def test_a_title_and_a_blame_hold_no_part_of_a_path(store, add, command):
    from fuzz.oracle.verdict import Outcome
    from fuzz.triage.blame.frames import in_native_code
    from fuzz.triage.title import title_of

    message = "/srv/a/my skunk/npu/lower.cc:7 void Lower(int) failed"
    outcome = Outcome("crash", message, "run", log=message)
    blame = vars(in_native_code(outcome).blame)
    finding = add(message=message, title=title_of(outcome), details={"blame": blame})
    command("report", "--no-compare")
    for path in (store.file(finding, "report.md"), store.folder / "index.html"):
        assert "skunk" not in path.read_text() and "Lower in lower.cc" in path.read_text()


def test_a_command_in_a_script_keeps_its_name():
    script = 'command = ["/srv/skunk works/npucc", "--lib=/srv/skunk/a b.so", "/model.onnx"]\n'
    left = 'command = ["npucc", "--lib=a b.so", "/model.onnx"]\n'
    assert Scrubber().script(script, "tvm") == left


def test_the_script_to_attach_is_as_clean_as_the_report(store, add):
    finding = add(script=f'open("/srv/skunk/a.py")\nx = {[0] * BODY_BYTES}\n')
    (name,) = Reporter().report(store, finding).attachments
    assert store.file(finding, name).read_text().startswith('open("a.py")\nx = [0, ')


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NPU_LICENSE_KEY", "ABCD-EFGH-IJKL"),
        ("LM_LICENCE_FILE", "27000@skunk"),
        ("signingkey", "open-sesame"),
        ("DB_PASS", "hunter2"),
        ("PROXY_AUTH", "ann-hunter2"),
        ("NPU_UNLOCK", "9f8a7c6e5d4b3a21"),
    ],
)
def test_no_credential_of_the_environment_is_left(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"refused: {value}.") == "refused: SECRET."


def test_other_variables_spoil_no_message(monkeypatch):
    settings = {"GIT_AUTHOR_NAME": "inductor", "CACHE_KEY": "float32", "HOST": "aarch64-linux-gnu"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert redact(text := " ".join(settings.values())) == text


LOG = r"""Traceback (most recent call last):
  File "repro.py", line 9, in <module>
    compiled(x)
  File "/srv/v/lib/python3.11/site-packages/torch/fx/graph.py", line 5, in run
    return public(x)
  File "/srv/v/lib/python3.11/site-packages/npucc/tile.py", line 7, in tile
    plan = skunk(
           ^^^^^^
  File "/srv/npu/lower.py", line 3, in lower
    raise ValueError(skunk
        + skunk)
ValueError: no tiling
[rank0]:   File "mine.py", line 3, in lower
[rank0]:     skunk()
/srv/npu/lower.py:8: UserWarning: slow
  warnings.warn(skunk)
/srv/npu/k.cc:4:2: error: no such type
    4 | skunk x;
      | ^~~~~
/srv/npu/k.cc:5:2: error: nor this
skunk y;
^
# File: /srv/npu/lower.py:9 in lower, code: y = skunk(x)
it said b'  File "/srv/npu/cc.py", line 2, in main\n    skunk("\\n")\nKeyError: 3'
RuntimeError: gave up
  after 3 tries
"""


def test_only_public_source_is_quoted(store, add):
    finding = add(target="/srv/npu/mine.py:build", message="x", details={"repro_output": LOG})
    body = Reporter().report(store, finding).body
    assert "skunk" not in body
    for part in (
        "    compiled(x)\n",
        "    return public(x)\n",
        '  File "npucc/tile.py", line 7, in tile\n  File "lower.py", line 3, in lower\nValueError',
        "k.cc:4:2: error: no such type",
        "KeyError: 3",
        "gave up\n  after 3 tries",
    ):
        assert part in body


def test_a_log_that_was_cut_in_a_frame_does_not_start_with_its_rest(store, add):
    cut = f'unk/npu/lower.py", line 3, in lower\n    skunk()\nValueError: {"a " * 1500}'[:3000]
    body = Reporter().report(store, add(message="x", details={"repro_output": cut})).body
    assert not re.search(r"unk\b", body) and "ValueError: a a" in body
