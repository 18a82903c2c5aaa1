from dataclasses import replace

import numpy as np
import pytest

from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.oracle.judge import judge_program

ANSWERING = """\
import numpy as np
def target(model): return lambda inputs: list(np.load({path!r}).values())
target.opsift = {declared}
"""


@pytest.fixture
def model_of(onnx_file, tmp_path):
    """Reads a graph in ONNX's text form, with these inputs, and the evaluator as its reference."""

    def read(graph, opset=18, **inputs):
        np.savez(tmp_path / "inputs.npz", **inputs)
        path = onnx_file(graph, opsets=f'"" : {opset}', ir=10)
        return read_onnx(path, tmp_path / "inputs.npz", may_stand_in=False).program

    return read


@pytest.fixture
def answered(tmp_path):
    """The verdict on a compiler of ONNX that gives these outputs, and declares that."""

    def judge(program, *outputs, **declared):
        path = tmp_path / f"answers{len(list(tmp_path.iterdir()))}.npz"
        np.savez(path, *outputs)
        path.with_suffix(".py").write_text(ANSWERING.format(path=str(path), declared=declared))
        spec = targets.parse(f"onnx:{path.with_suffix('.py')}:target")
        # As weights, the inputs get no second set of values, which the answers would not fit.
        weights = tuple(replace(each, role="buffer") for each in program.inputs)
        return judge_program(replace(program, inputs=weights), spec).verdict

    return judge
