"""Stored findings that cost no compiler. The tests of filing use them too."""

import io
import json
import struct
import sys

import pytest

from fuzz.cli import main
from fuzz.findings.details import Details
from fuzz.findings.finding import Finding, finding_id
from fuzz.findings.store import PROGRAM, REPRO, Store
from fuzz.host.records import from_data
from fuzz.oracle.verdict import WRONG_VALUES

SCRIPT = '''"""add gives 1.0, expected 2.0"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.add(x, 1, alpha=2)


def get_inputs():
    return [torch.zeros(1)]
'''
DIFFERENCE = {
    "kind": "values",
    "place": "output",
    "index": 0,
    "expected": "2.0",
    "actual": "1.0",
    "wrong": 1,
    "total": 1,
    "position": [0],
    "excess": 2e6,
    "eager_error": 3e-8,
    "target_error": 1.25,
}
ENVIRONMENT = {
    "python": "3.11.7",
    "packages": {"apache-tvm": "0.27.0", "onnxruntime": "1.24.0", "torch": "2.13.0"},
    "os": "Linux 6.1",
    "architecture": "x86_64",
    "cpu": "AMD EPYC",
}


def stored_program():
    """`torch.add(x, 1, alpha=2)`, spelled out so that these tests need not import torch."""
    x = {"name": "x", "role": "input", "dynamic": [], "layouts": [[[1], [1]]]}
    args = [{"ref": ["x", None]}, 1]
    call = {"name": "y", "op": "aten.add.Tensor", "args": args, "kwargs": {"alpha": 2}}
    program = {
        "version": 1,
        "inputs": [x],
        "calls": [{**call, "autocast": None}],
        "outputs": [{"ref": ["y", None]}],
    }
    header = {
        "__metadata__": {"opsift.program": json.dumps(program)},
        "x.0": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
    }
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(4)


@pytest.fixture
def store(tmp_path):
    made = Store(tmp_path / "out", create=True)
    yield made
    made.close()


@pytest.fixture
def add(store):
    """Stores a confirmed finding: a crash with `message`, and otherwise a mismatch."""

    def add(key="add", *, target="tvm", message=None, script=SCRIPT, into=store, **fields):
        verdict = "crash" if message else "mismatch"
        outcome = {"verdict": verdict, "detail": message or "differs", "stage": "run", "log": ""}
        details = {
            "outcome": {**outcome, "difference": None if message else DIFFERENCE},
            "what_matters": ["fails with alpha=2", "any shape"],
            "where": "the importer",
            "reproduced": [5, 6],
            "repro_output": message or "AssertionError: Tensor-likes are not close!",
            "environment": ENVIRONMENT,
            "ops_after": 1,
            **fields.pop("details", {}),
        }
        title = f"{key} crashes: {message}" if message else f"{key} (alpha) gives 1.0, expected 2.0"
        fields = {"title": title, "reduced": True, "confirmed": True, **fields}
        finding = Finding(
            finding_id(target, key),
            target,
            target,
            key,
            WRONG_VALUES,
            verdict,
            details=from_data(details, Details),
            **fields,
        )
        into.save(finding, {PROGRAM: stored_program(), REPRO: script})
        return finding

    return add


@pytest.fixture
def command(store, monkeypatch, capsys):
    """Runs `fuzz` in this process. Gives its exit status and all that it printed."""

    def command(*words, out=store.folder, typed="", terminal=False):
        keyboard = io.StringIO(typed)
        keyboard.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdin", keyboard)
        monkeypatch.setattr(sys, "argv", ["fuzz", *map(str, words), "--out", str(out)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def hostile():
    return (
        "bad `tick` ``` <img src=x onerror=alert(1)> </script> @octocat #12 [a](http://e.test)\n"
        "```\n# heading\n<b>bold</b> \x1b[31m\x07\x00\r\u202e *star* {{ 7 * 7 }} [red]x[/red] end"
    )
