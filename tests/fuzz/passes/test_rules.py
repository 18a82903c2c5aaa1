import random
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from corpus.onnx.intake import read_onnx
from corpus.onnx.load import check
from corpus.onnx.write import to_model
from fuzz import targets
from fuzz.aim.matches import Match, Matches
from fuzz.findings.details import Cause
from fuzz.findings.grouping import is_same_cause
from fuzz.generator.choices import SeededChoices
from fuzz.generator.mutation import mutate
from fuzz.generator.mutation.hints import Hints
from fuzz.generator.settings import Settings
from fuzz.oracle.judge import judge_program
from fuzz.triage.blame import optimisers, rules
from fuzz.triage.blame.query import BlameQuery

FILE = Path(__file__).with_name("rewrites.py")


@pytest.fixture
def model(onnx_file):
    return lambda text: read_onnx(onnx_file(text), None, {}, may_stand_in=False).program


def blamed(program, function):
    spec = targets.parse(f"rewrite:{FILE}:{function}")
    query = BlameQuery(None, program, spec, judge_program(program, spec))
    with patch.object(BlameQuery, "in_a_fork", lambda _, work: work(lambda stage: None)):
        return rules.blame(query)


def test_the_rule_is_blamed_and_not_the_loop_that_hands_it_pairs_of_nodes(model):
    program = model("""m (float[2] x) => (float[2] y) { n = Neg(x)  y = Relu(n) }""")
    assert blamed(program, "in_pairs").blame.function == "fold"


def test_two_rules_of_one_function_are_two_causes_and_one_rule_is_one(model):
    def cause(nodes):
        head = "m (float[2] x) => (float[2] y) <float[2] c = {-9.5, 9.5}>"
        found = blamed(model(f"{head} {{ a = Add(x, c)  {nodes} }}"), "two_rules")
        return FILE.read_text().split("\n")[found.blame.line - 1], Cause(rules=found.rules)

    (line, one), (_, alike), (other_line, other) = map(
        cause, ("y = Abs(a)", "b = Abs(a)  y = Neg(b)", "y = Floor(a)")
    )
    assert "Identity" in line and "Ceil" in other_line
    assert is_same_cause(one, alike) and not is_same_cause(one, other)


class Here:
    def check_all(self, programs, spec, **how):
        return [judge_program(programs[0], spec)]


def in_optimiser(program, name):
    spec = targets.parse(name)
    return optimisers.blame(BlameQuery(Here(), program, spec, judge_program(program, spec)))


@pytest.mark.parametrize(
    "text",
    [
        """m () => (int64[1] i, float[1] y) <float[1] c = {1}, int64[1] k = {1}>
        { v, i = TopK(c, k)  y = OP(v) }""",
        "m (float[1] x) => (bool[1] mask) { v = OP(x)  y, mask = Dropout(v) }",
    ],
)
def test_one_error_of_an_optimiser_is_one_cause_whatever_op_stands_by(model, text):
    one, other = (
        in_optimiser(model(text.replace("OP", op)), "onnxslim").rules for op in ("Abs", "Neg")
    )
    assert is_same_cause(Cause(rules=one), Cause(rules=other))


def test_a_model_that_the_engine_rejects_as_it_is_gives_no_finding(model):
    program = model("""m (float[1] x) => (float[1] y) <int64[1] c = {-61}>
    { s = Concat<axis = 0>(c)  y = Reshape(x, s) }""")
    assert judge_program(program, targets.parse("onnxslim")).verdict == "unstable"


def test_an_input_that_is_also_an_output_may_take_the_outputs_type(model):
    program = model("""m (float[N,1] x) => (float[?,?] x, float[1] y)
    { y = Constant<value = float[1] {2}>() }""")
    assert judge_program(program, targets.parse("onnxsim")).verdict == "ok"


def test_an_optimisers_pass_is_named_by_running_each_alone(model):
    program = model("""m (float[2,3] x) => (int64[1,1] y) <int64[1,1] i = {1}>
    { s = Shape(x)  y = Gather(s, i) }""")
    assert in_optimiser(program, "onnxoptimizer").blame.function == "eliminate_shape_gather"


def test_a_match_is_varied_in_every_way_and_stays_valid(model):
    parent = model("""m (float[1,1,3] x) => (float[1,1,4] y)
    <int64[6] pads = {0,0,1,0,0,1}, float[1,1,2] w = {1,2}> { p = Pad(x, pads)  y = Conv(p, w) }""")
    seen, settings = set(), Settings(language="onnx")
    for seed in range(300):
        mutant = mutate(parent, SeededChoices(seed), settings, Hints(matched=("Pad", "Conv")))
        check(made := to_model(mutant))
        nodes = {node.op_type: node for node in made.graph.node}
        if not nodes.keys() >= {"Pad", "Conv"}:
            continue
        pad, conv = nodes["Pad"], nodes["Conv"]
        kind, between = made.graph.input[0].type.tensor_type, pad.output[0]
        traits = {
            "pad value": len(pad.input) > 2,
            "bias": len(conv.input) > 2,
            "mode": bool(pad.attribute),
            "attribute": bool(conv.attribute),
            "dtype": kind.elem_type != 1,
            "rank": len(kind.shape.dim) != 3,
            "symbol": mutant.is_dynamic,
            "opset": made.opset_import[0].version != 18,
            "Constant": "Constant" in nodes,
            "second reader": sum(between in node.input for node in made.graph.node) > 1,
            "also an output": between in [each.name for each in made.graph.output],
        }
        seen |= {name for name, holds in traits.items() if holds}
    assert seen == traits.keys()


def test_a_rule_that_needs_no_aimed_line_is_seldom_varied():
    matches, draw = Matches(), random.Random(0)
    matches.idle = {1}
    for op, aimed in (("old", {1}), ("new", {1, 2}), ("old", {1, 3})):
        matches.note(Match(SimpleNamespace(language="onnx", size=1), (op,)), [op], aimed)
    picked = Counter(matches.next(draw, "onnx").ops[0] for _ in range(400))
    assert 0 < picked["old"] < picked["new"] / 4


def test_a_campaign_in_which_the_pass_changes_nothing_has_judged_nothing(cli):
    flags = ["--cases", 20, "--jobs", 1, "--seed", 1, "--json"]
    ran = cli("run", "--target", f"rewrite:{FILE}:nothing", *flags)
    assert (ran.status, ran.json["changed"], ran.json["verdicts"]["ok"]) == (2, 0, 0)
    assert ran.json["verdicts"]["unchanged"] == ran.json["cases"] >= 20
