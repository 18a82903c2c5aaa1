import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def fuzz_command():
    return [str(Path(sys.executable).with_name("fuzz"))]


@pytest.fixture
def cli(tmp_path, fuzz_command):
    """Runs the installed `fuzz` command in a scratch folder."""

    def run(*arguments, **environment):
        command = [*fuzz_command, *map(str, arguments)]
        env = os.environ | {name: str(value) for name, value in environment.items()}
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    run.folder = tmp_path

    return run


@pytest.fixture(scope="session")
def plugins():
    """The file of small targets that misbehave on purpose."""
    return Path(__file__).parent / "fuzz" / "plugins.py"


@pytest.fixture(scope="session")
def misjudged():
    """Small cases that were once judged wrongly, and in `targets.py` small compilers."""
    return Path(__file__).parent / "fuzz" / "misjudged"


@pytest.fixture(scope="session")
def unseen():
    """Small cases, and in `targets.py` compilers that are plainly wrong on them."""
    return Path(__file__).parent / "fuzz" / "unseen"


@pytest.fixture
def campaign(cli, plugins):
    """Runs a small campaign, on a target of `plugins` or on one that is written out."""

    def run(name, *flags, cases=40, **environment):
        target = name if ":" in str(name) else f"{plugins}:{name}"
        small = "--ops tanh,sin,neg,relu,add --dtypes float32 --features special --max-ops 4"
        how = f"--cases {cases} --seed 1 --jobs 1 --json --no-compare {small}"
        return cli("run", "--target", target, *how.split(), *flags, **environment)

    return run


@pytest.fixture(scope="session")
def program_of():
    """Captures a function of tensors as a program."""
    import torch

    from corpus.aten.capture import capture
    from corpus.case import Case

    def build(function, *inputs, other=None, dynamic_shapes=None):
        class Model(torch.nn.Module):
            def forward(self, *args):
                return function(*args)

        bindings = (inputs,) if other is None else (inputs, tuple(other))
        return capture(Case(Model(), bindings, dynamic_shapes and (tuple(dynamic_shapes),)))

    return build


@pytest.fixture
def onnx_file(tmp_path):
    """Saves a graph that is given in ONNX's text form."""
    import onnx

    def save(graph, name="model.onnx", opsets='"" : 18', ir=9):
        model = onnx.parser.parse_model(f"<ir_version: {ir}, opset_import: [{opsets}]>\n{graph}")
        onnx.save(model, tmp_path / name)
        return tmp_path / name

    return save
