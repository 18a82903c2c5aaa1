"""Blame, replay of several repros, and every blocker of a model."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from corpus.program import Call, Input, Program, Ref, codec
from fuzz import targets
from fuzz.oracle.executor import Executor
from fuzz.oracle.judge import judge_program
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.tasks import triage
from fuzz.triage.blame import frames
from fuzz.triage.blame.source import is_users
from fuzz.triage.blockers import Hunt
from fuzz.triage.cause import inner_ops, plain_key
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.program import ProgramSubject

COMPILER = Path(__file__).with_name("small_compiler.py")
TARGET = f"{COMPILER}:build"
MODEL = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        for _ in range(2):
            x = x.sin().relu().cos().exp()
        return x
def get_inputs():
    return [torch.ones(2)]
"""


@pytest.fixture
def executor():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as in a worker: a fork that uses its parent's thread pool hangs
    yield (made := Executor(lambda: None))
    made.reset()
    torch.set_num_threads(threads)


def located(executor, program, target, reduces=False):
    spec = targets.parse(target)
    it = FailingProgram(executor, program, spec, executor.check(program, spec, patient=True))
    assert it.outcome.is_bug
    subject = ProgramSubject(it, "repro.data", leaves_target=True)
    if reduces:
        subject.reduce()
    subject.blame()
    return subject.conclusion()


def test_the_line_that_no_passing_neighbour_runs_is_blamed(executor, program_of):
    program = program_of(lambda x: x.relu().tanh(), torch.rand(2, dtype=torch.float64))
    blame = located(executor, program, TARGET, reduces=True).details.blame
    assert (blame.file, blame.function) == (COMPILER.name, "lower_tanh")
    assert "x.float()" in COMPILER.read_text().splitlines()[blame.line - 1]


def test_nothing_is_blamed_if_every_op_runs_the_same_lines(executor, program_of):
    assert (
        located(executor, program_of(torch.floor, torch.full((2,), 0.5)), TARGET).details.blame
        is None
    )


def test_a_snippet_that_misleads_any_later_op_is_one_finding(executor):
    def key(*shape):
        product = Call("b", "aten.matmul.default", (Ref("a"), Ref("y")))
        inputs = Input("x", (torch.ones(2, 2),)), Input("y", (torch.ones(shape),))
        program = Program(inputs, (Call("a", "python.set", (Ref("x"),)), product), (Ref("b"),))
        return located(executor, program, "dynamo:aot_eager").identity.key

    assert key(2, 2) == key(2)  # the checks of `mm` and of `dot`


def test_an_error_of_tracing_is_told_by_its_snippet_and_not_by_its_graph(executor):
    def program(*snippets):
        names = ["x", *(f"v{at}" for at in range(len(snippets)))]
        calls = (
            Call(names[at + 1], f"python.{s}", (Ref(names[at]),)) for at, s in enumerate(snippets)
        )
        return Program((Input("x", (torch.ones(2),)),), tuple(calls), (Ref(names[-1]),))

    spec = targets.parse("dynamo:eager")
    first, late, other = (
        program(*each)
        for each in (["caught_shape_error"], ["item_branch", "caught_shape_error"], ["constructor"])
    )
    outcome = executor.check(first, spec, patient=True)
    assert (
        outcome.is_bug and executor.check(late, spec, patient=True).signature == outcome.signature
    )
    assert len({plain_key(FailingProgram(executor, p, spec, outcome)) for p in (first, other)}) == 2


def test_a_bug_of_export_leaves_the_compiler_that_met_it(executor):
    call = Call("y", "aten.combinations.default", (Ref("x"),))
    program = Program((Input("x", (torch.ones(2),)),), (call,), (Ref("y"),))
    found = located(executor, program, "llvm,frontend=export")
    assert (found.details.project, found.identity.spec.partition(",")[0]) == ("pytorch", "export")


def test_a_composite_op_is_known_by_its_kernels(program_of):
    program = program_of(torch.nn.functional.linear, *torch.ones(2, 2, 2), torch.ones(2))
    assert inner_ops(program) == ("addmm",)


def test_a_wrong_decomposition_is_named(executor, program_of):
    from torch._inductor.decomposition import decompositions, fast_random_decomps

    from fuzz.triage.blame import pytorch
    from fuzz.triage.blame.query import BlameQuery

    def wrong_silu(x):
        return x.sigmoid()

    program = program_of(torch.nn.functional.silu, torch.full((2,), 2.0))
    spec = targets.parse("dynamo:aot_eager_decomp_partition")
    wrong = {torch.ops.aten.silu.default: wrong_silu}
    with patch.dict(fast_random_decomps(), wrong), patch.dict(decompositions, wrong):
        outcome = executor.check(program, spec, patient=True)
        location = pytorch.decomposition(BlameQuery(executor, program, spec, outcome))
    assert location.blame.function.endswith("wrong_silu")


@pytest.mark.parametrize(
    ("message", "is_limit"),
    [("only 2-D inputs", True), ("cannot broadcast", False), ("internal: only one left", False)],
)
def test_only_a_stated_limit_is_a_limitation(message, is_limit):
    line = COMPILER.read_text().splitlines().index('    raise ValueError("only tensors on a GPU")')
    log = f'  File "{COMPILER}", line {line + 1}, in lower_exp'
    outcome = Outcome("crash", f"ValueError: {message}", "compile", Signature("crash"), log)
    assert frames.is_refusal(outcome, is_users) == is_limit


def test_a_native_error_names_its_function():
    log = '  File "/build/src/llvm/codegen.cc", line 16, in llvm::Value* tvm::Gen::Add(int)'
    blame = frames.in_native_code(Outcome("crash", log=log)).blame
    assert str(blame) == "tvm::Gen::Add in src/llvm/codegen.cc:16"


@pytest.mark.slow
def test_whichever_of_two_like_faults_is_fixed_the_other_stays_open(cli, tmp_path):
    how = "--ops neg,abs --dtypes float32 --features special --max-ops 1 --cases 500 --seed 1"
    ran = cli(
        "run", "-t", TARGET, *how.split(), "--jobs=1", "--no-compare", "--json", FAULTS="neg abs"
    )
    (finding,) = ran.json["findings"]
    assert finding["blame"]["function"] == "lower_by_table" and len(finding["repros"]) == 2
    for left in ("neg", "abs"):
        shutil.copytree(tmp_path / "fuzz-out", tmp_path / left)
        cli("replay", "--out", left, FAULTS=left)
        listed = {
            each["status"]: each for each in cli("list", "--out", left, "--json").json["findings"]
        }
        assert sorted(listed) == ["fixed", "new"]
        assert listed["new"]["title"].startswith(left) and listed["new"]["confirmed"]
        assert f": {left} crashes" in (tmp_path / listed["new"]["repro"]).read_text()


def test_reduce_all_lists_each_blocker_once_with_a_repro(cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "model_repro_2.py").write_text("# mine")
    result = cli("reduce", "--all", "model.py", "-t", TARGET, "--jobs=1", "--json").json
    found = {each["title"].split()[0]: each for each in result["blockers"]}
    verdicts = {name: each["verdict"] for name, each in found.items()}
    assert verdicts == {"sin": "mismatch", "cos": "unsupported", "exp": "crash"}
    assert result["finished"] and len(result["blockers"]) == 3
    assert all(each["confirmed"] and (tmp_path / each["repro"]).exists() for each in found.values())
    assert (tmp_path / "model_repro_2.py").read_text() == "# mine"


def test_a_hunt_that_runs_out_of_time_does_not_say_that_the_rest_passes(executor, program_of):
    hunt = Hunt(executor, program_of(torch.sin, torch.ones(2)), targets.parse(TARGET))
    with executor.until(0):
        pytest.fail(str(list(hunt.blockers(lambda it: ProgramSubject(it, "repro.data")))))
    assert hunt.outcome.is_bug


def test_reduce_all_takes_no_test_command(cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    ran = cli("reduce", "--all", "model.py", "--test", "true")
    assert ran.status == 2 and "--test" in ran.err


@pytest.mark.parametrize(("role", "keys"), [("buffer", 1), ("input", 2)])
def test_folded_constants_that_calls_share_are_one_cause(program_of, unseen, role, keys):
    def key(op):
        program = program_of(lambda w, x: (op(w), x), torch.ones(2), torch.ones(1))
        inputs = (replace(program.inputs[0], role=role), program.inputs[1])
        program = replace(program, inputs=inputs)
        outcome = judge_program(program, targets.parse(f"{unseen}/targets.py:keeps_its_buffer"))
        assert "shared with earlier" in outcome.detail
        return plain_key(SimpleNamespace(program=program, outcome=outcome))

    assert len({key(torch.sin), key(lambda w: w.repeat(2))}) == keys


@pytest.mark.parametrize(("target", "verdict"), [("eager", None), ("folds_its_inputs", "mismatch")])
def test_a_check_that_was_given_up_is_judged_in_full(executor, program_of, unseen, target, verdict):
    spec = target if target == "eager" else f"{unseen}/targets.py:{target}"
    slow = Outcome("timeout", "no answer in 2 s", "run", Signature("timeout", "run"))
    program = codec.dumps(program_of(torch.tanh, torch.tensor([0.5, 2.0])))
    request = SimpleNamespace(
        spec=spec, program=program, outcome=slow, known=(), keys=(), causes=()
    )
    found = triage.run(request, executor, SimpleNamespace(send=lambda _: None)).conclusion
    assert (found and found.identity.verdict) == verdict
