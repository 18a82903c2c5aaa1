import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import onnx
import pytest
import torch

import compiler.frontend.onnx.model  # noqa: F401  (importing it fills the table)
from compiler.frontend.onnx.node import RULES
from corpus.onnx.intake import read_onnx
from corpus.program import codec
from fuzz import targets
from fuzz.findings.finding import Finding
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Store
from fuzz.oracle.executor import Executor
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Signature
from fuzz.reports.report import Reporter
from fuzz.tasks import reduce
from fuzz.tasks.requests import File, Reduce
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.model_repro import write_repro
from fuzz.triage.pipeline import triage
from fuzz.triage.program import ProgramSubject

LIMITS = "int64[1] starts = {0}, int64[1] ends = {9223372036854775807}, int64[1] axes = {3}"
SLICE = f"""g (float[1, 1, 1, 128] x) => (float[1, 1, 1, 128] y) <{LIMITS}> {{
    y = Slice(x, starts, ends, axes) }}"""
ATTENTION = f"""g (float[1, 2, 128, 4] q, float[1, 1, 1, 128] mask) => (float[1, 2, 128, 4] y)
<{LIMITS}> {{
    keys = Transpose<perm = [0, 1, 3, 2]>(q)
    scores = MatMul(q, keys)
    whole = Slice(mask, starts, ends, axes)
    bias = Neg(whole)
    masked = Add(scores, bias)
    weights = Softmax(masked)
    y = MatMul(weights, q)
}}"""
# Runs a script as if opsift and torch were not installed.
ALONE = """import runpy, sys
sys.modules.update(dict.fromkeys(["torch", "fuzz", "corpus", "reducer", "compiler"]))
runpy.run_path(sys.argv[1], run_name="__main__")"""


def verdict(path, target):
    return judge_program(read_onnx(path).program, targets.parse(target)).verdict


@pytest.mark.parametrize("target", ["tvm", "onnxruntime", "llvm"])
def test_a_slice_to_the_largest_int64_is_ok(target, onnx_file):
    assert verdict(onnx_file(SLICE), target) == "ok"


@pytest.mark.parametrize(
    "graph",
    [
        ATTENTION,
        """g (float[4, 900] x) => (float[4] y) <int64[1] a = {1}> { m = ReduceMean(x, a)
            d = Sub(x, m)\n s = ReduceSum<keepdims = 0>(d, a)\n y = Sign(s) }""",
        "g (double[50] x) => (double[50] y) { y = Erf(x) }",
        """g (float[50] x) => (int8[50] y) <float big = {1e20}> { s = Mul(x, big)
            y = Cast<to = 3>(s) }""",
        """g (float[2] x, float[3] new) => (float[2] y) <int64[3] at = {0, 0, 0}> {
            y = ScatterElements(x, at, new) }""",
    ],
    ids=["attention", "cancellation", "erf", "cast", "scatter"],
)
def test_rounding_and_undefined_results_are_no_bugs(graph, onnx_file):
    assert verdict(onnx_file(graph), "llvm") in ("ok", "unstable")


def test_a_small_error_in_values_is_a_bug(onnx_file, monkeypatch):
    softmax = RULES["Softmax"]
    monkeypatch.setitem(RULES, "Softmax", lambda node, x: softmax(node, x) * 1.001)
    assert verdict(onnx_file(ATTENTION), "llvm") == "mismatch"


def test_ends_cut_to_int32_are_traced_to_the_slice(onnx_file, monkeypatch):
    def narrowed(node, x, starts, ends, *rest, right=RULES["Slice"]):
        from compiler.ir.dtypes import I32, I64

        return right(node, x, starts, ends.to(I32).to(I64), *rest)

    monkeypatch.setitem(RULES, "Slice", narrowed)
    executor = Executor(lambda: None)
    request = Reduce("llvm", executor.limits, "small.onnx", File(str(onnx_file(ATTENTION))))
    found = reduce.run(request, executor, SimpleNamespace(send=id)).conclusion
    executor.reset()
    assert found.identity.verdict == "mismatch"
    assert [call.operator for call in codec.loads(found.program).calls] == ["Slice"]
    assert "9223372036854775807" in found.repro.source


def conclude(executor, *failure):
    return triage(ProgramSubject(FailingProgram(executor, *failure), "repro.data"), executor)


def test_a_pytorch_finding_reports_its_exported_model_too(program_of, tmp_path):
    """TVM's importer cannot reshape to a shape that it has not folded."""
    rows = torch.tensor([0, 1])
    program = program_of(lambda z, i, j: z[:, i, j], torch.ones(2, 2, 2), rows, rows.clone())
    executor, spec = Executor(lambda: None), targets.parse("tvm,frontend=onnx,exporter=torchscript")
    outcome = executor.check(program, spec, patient=True)
    if outcome.verdict == "ok":
        pytest.skip("this TVM has the bug no more")
    answer = conclude(executor, program, spec, outcome)
    executor.reset()
    store = Store(tmp_path / "out", create=True)
    found = Finding("ab12", "tvm", "tvm", "key", Signature(), "crash", "title")
    found, _ = Ledger(store).record(found, answer)
    assert "onnx.parser.parse_model" in Reporter().report(store, found).body
    assert len(onnx.load(store.file(found, "repro_onnx.onnx")).graph.node) <= 3
    command = [sys.executable, "-c", ALONE, store.file(found, "repro_onnx.py")]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 1 and outcome.detail[:50] in ran.stderr


def test_the_report_of_a_model_names_its_reference(onnx_file, tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "Neg", RULES["Identity"])
    program = read_onnx(onnx_file("g (float[2] x) => (float[2] y) { y = Neg(x) }")).program
    executor, spec = Executor(lambda: None), targets.parse("llvm")
    answer = conclude(executor, program, spec, executor.check(program, spec))
    executor.reset()
    # The fresh process has no planted fault, so there the script ends well.
    assert not answer.confirmed and "Error" not in answer.details.repro_output
    store = Store(tmp_path / "out", create=True)
    found = Finding("ab12", "llvm", "llvm", "key", Signature(), "crash", "title")
    found, _ = Ledger(store).record(found, answer)
    body = Reporter().report(store, replace(found, confirmed=True)).body
    assert "as in ONNX's reference evaluator" in body and "ager" not in body
    assert onnx.load(store.file(found, "repro.onnx")).graph.node[0].op_type == "Neg"


@pytest.mark.parametrize("dtype", ["float", "bfloat16"])
def test_a_repro_fails_only_while_the_bug_lives(dtype, onnx_file, monkeypatch):
    path = onnx_file(f"g ({dtype}[n] x) => ({dtype}[n] y) {{ y = Neg(x) }}")
    program, spec = read_onnx(path).program, targets.parse("llvm")
    with monkeypatch.context() as planted:
        planted.setitem(RULES, "Neg", RULES["Identity"])
        script = write_repro(program, spec, judge_program(program, spec), "title", "r.onnx").source
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            exec(script, {})
    exec(script, {})


def test_the_small_model_never_replaces_the_given_one(cli, onnx_file):
    before = (path := onnx_file(SLICE)).read_bytes()
    ran = cli("reduce", path, "-o", path.with_suffix(".py"))
    assert (ran.status, path.read_bytes()) == (2, before) and "another name" in ran.err


def test_a_reduction_stays_within_the_standard(onnx_file, tmp_path):
    """The evaluator and the checker take boxes of any shape."""
    (tmp_path / "npu.py").write_text("def build(model):\n    raise KeyError('boxes')\n")
    graph = """g (float[1, 3, 4] boxes, float[1, 1, 3] scores) => (int64[?, 3] y)
    <int64[1] most = {2}> { y = NonMaxSuppression(boxes, scores, most) }"""
    program = read_onnx(onnx_file(graph)).program
    executor, spec = Executor(lambda: None), targets.parse(f"onnx:{tmp_path}/npu.py:build")
    failing = FailingProgram(executor, program, spec, executor.check(program, spec))
    failing.reduce(lambda improved, name: None)
    executor.close()
    assert failing.program.arguments[0].value(0).shape == (1, 1, 4)
