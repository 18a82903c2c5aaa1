import subprocess
import sys
from pathlib import Path

import pytest
import torch

from corpus.errors import InputError
from corpus.onnx.intake import read_onnx
from fuzz import targets
from fuzz.oracle.judge import judge_program
from fuzz.oracle.passes import unless_the_engines
from fuzz.oracle.verdict import Outcome
from fuzz.triage import model_repro, repro

FILE = Path(__file__).with_name("rewrites.py")
PAD = """m (float[1,1,3] x) => (float[1,1,4] y)
<int64[6] pads = {0,0,1,0,0,1}, float value = {%s}, float[1,1,2] w = {1,2}>
{ p = Pad(x, pads, value)  y = Conv(p, w) }"""
DYNAMIC = "m (float[n] x) => (float[n] y) { y = Neg(x) }"


@pytest.fixture
def model(onnx_file):
    return lambda text: read_onnx(onnx_file(text), None, {}, may_stand_in=False).program


def judged(program, kind, name):
    torch._dynamo.reset()
    return judge_program(program, targets.parse(f"{kind}{FILE}:{name}"))


def test_a_rewrite_is_judged_only_where_it_changes_something(model):
    right, wrong = (judged(model(PAD % value), "rewrite:", "pad_into_conv") for value in (0, 3))
    assert (right.verdict, right.touched) == ("ok", ("Pad",))
    assert wrong.verdict == "mismatch"
    alone = judged(model(PAD % 3), "rewrite:", "right_pad_into_conv")
    assert alone.as_told().verdict == "unchanged" and not alone.as_told().is_judged


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("freezes", DYNAMIC, "an input has another type or size"),
        ("freezes_an_output", DYNAMIC, "an output's size is frozen"),
        ("renames_an_output", DYNAMIC, "its outputs are other ones"),
        (
            "drops_a_shared_node",
            "m (float[2] x) => (float[2] y) { a = Relu(x)  b = Relu(a)  y = Add(a, b) }",
            "ValidationError",
        ),
    ],
)
def test_a_result_that_is_not_the_same_kind_of_model_is_a_bug(model, name, text, said):
    outcome = judged(model(text), "rewrite:", name)
    assert outcome.verdict == "crash" and said in outcome.detail


def test_a_bug_of_the_engine_is_not_laid_to_the_pass(program_of):
    x = torch.ones(2, dtype=torch.uint8)
    program = program_of(lambda x: (x.any(0), x.float().mul(0).add(0.7853982).cos()), x)
    outcome = judged(program, "inductor,pass=", "sine_for_cosine")
    assert outcome.verdict == "unstable" and "without the pass" in outcome.detail


def test_a_crash_inside_the_pass_needs_no_second_run():
    failure = Outcome("crash", stage="pass")
    assert unless_the_engines(failure, lambda: Outcome("crash")) is failure


@pytest.mark.parametrize(
    ("kind", "name", "wrong"),
    [
        ("fx:", "add_of_negation", lambda x: torch.add(x, -x, alpha=2)),
        ("inductor,depth=passes,pass=", "sine_for_cosine", torch.cos),
        ("tvm,pass=", "relax_sine_for_cosine", torch.cos),
    ],
)
def test_each_kind_of_pass_on_graphs(program_of, kind, name, wrong):
    x = torch.arange(4.0)
    assert judged(program_of(wrong, x), kind, name).verdict == "mismatch"
    assert judged(program_of(torch.tanh, x), kind, name).is_unchanged


def test_the_repros_fail_alone(model, program_of, tmp_path):
    graph = program_of(lambda x: torch.add(x, -x, alpha=2), torch.arange(4.0))
    for program, kind, name, writer in (
        (model(PAD % 3), "rewrite:", "pad_into_conv", model_repro),
        (graph, "fx:", "add_of_negation", repro),
    ):
        spec, outcome = targets.parse(f"{kind}{FILE}:{name}"), judged(program, kind, name)
        (tmp_path / "r.py").write_text(writer.write_repro(program, spec, outcome, "", "").source)
        ran = subprocess.run([sys.executable, "r.py"], cwd=tmp_path, capture_output=True, text=True)
        assert "AssertionError" in ran.stderr and "Mismatched elements" in ran.stderr


def test_a_pass_is_the_users_and_is_spelled_one_way():
    spec = targets.parse(f"Inductor, freezing=on, pass={FILE}:nothing")
    assert str(spec) == str(targets.parse(str(spec))) == f"inductor,pass={FILE}:nothing,freezing=on"
    assert spec.target.project == ""
    for bad in ("tvm,pass=nothing", "rewrite:file.py", f"fx:{FILE}:nothing,level=2"):
        with pytest.raises(InputError):
            targets.parse(bad)


@pytest.mark.parametrize("name", ["onnxsim", "onnxslim", "onnxoptimizer", "onnxscript"])
def test_an_optimiser_runs_whole_and_with_chosen_passes(model, name):
    text = """m (float[2,3] x) => (float[2,3] y)
    { a = Neg(x)  b = Transpose<perm=[1,0]>(a)  c = Transpose<perm=[1,0]>(b)  y = Abs(c) }"""
    whole, idle = (
        judge_program(model(text), targets.parse(name + o)) for o in ("", ",passes=none")
    )
    assert (whole.verdict, whole.touched) == ("ok", ("Transpose",))
    assert idle.is_unchanged
    with pytest.raises(InputError, match="has no pass"):
        judge_program(model(text), targets.parse(f"{name},passes=nonsense"))
