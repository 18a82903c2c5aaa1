"""Grouping, kept repros, splitting and priority, on conclusions that cost no compiler."""

from dataclasses import replace

import pytest

from corpus.program import Printed
from fuzz.findings.details import Cause, Conclusion, Details, Identity
from fuzz.findings.grouping import MOST_REPROS, is_same_cause
from fuzz.findings.ledger import Ledger
from fuzz.findings.priority import by_priority, priority
from fuzz.findings.split import split_off
from fuzz.findings.store import Store
from fuzz.oracle.verdict import WRONG_DTYPE, WRONG_VALUES, Outcome, Signature
from fuzz.reports.evidence import fingerprint

CRASH = Signature("crash", "import", "TypeError", "a.b", "words")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out", create=True)


def meet(store, op, *traits, place="", decisive=False, how=WRONG_VALUES, spec="tvm", **details):
    """Records a reduced failure, and gives the finding that holds it."""
    verdict, target, upstream = how.kind, spec.partition(",")[0], "project" in details
    cause = Cause(str(how), place, decisive, (op,), traits, upstream)
    key = f"{how} at {place}" if decisive else f"{how}|{place}|{op}|{traits}"
    it = Identity(key, ((op, traits),), how, verdict, spec, op, "nonfinite" in traits, cause)
    found = Details(Outcome(verdict, signature=how), **details)
    conclusion = Conclusion(it, found, op.encode(), Printed(f"# {op}"), True)
    return store.get(Ledger(store).conclude(target, conclusion)[1].partition("/")[0])


def scripts(store, finding):
    return [each.read_text() for each in store.repros(finding)]


def test_ops_that_fail_in_one_place_are_one_finding_with_a_repro_each(store):
    meet(store, "add", "mixed", place="promote", decisive=True)
    meet(store, "add", "mixed", place="promote", decisive=True)
    finding = meet(store, "mul", "mixed", place="promote", decisive=True)
    assert len(store.findings()) == 1 and finding.hits == 3
    assert scripts(store, finding) == ["# add", "# mul"]


def test_one_call_that_fails_in_two_places_is_two_findings(store):
    first = meet(store, "add", "mixed", place="promote", decisive=True)
    assert meet(store, "add", "mixed", place="fold", decisive=True).id != first.id


def test_a_function_that_only_handles_both_ops_does_not_join_them(store):
    assert meet(store, "sin", place="unary").id != meet(store, "cos", place="unary").id
    assert meet(store, "sin", "empty", place="f").id == meet(store, "cos", "empty", place="f").id


def test_one_function_that_gives_two_ops_a_wrong_dtype_joins_them(store):
    for op in ("sin", "cos"):
        meet(store, op, "integer", place="unary", how=WRONG_DTYPE)
    assert len(store.findings()) == 1


@pytest.mark.parametrize("place", ["", "lower_flip"])
def test_a_composite_op_joins_the_op_that_it_comes_down_to(place):
    def cause(op, inner):
        return Cause("wrong", place, ops=(op,), inner=(inner,))

    assert is_same_cause(cause("flip", "flip"), cause("rot90", "flip"))
    assert not is_same_cause(cause("flip", "flip"), cause("roll", "roll"))


def test_the_repros_of_a_finding_are_bounded(store):
    for at in range(MOST_REPROS + 3):
        finding = meet(store, f"op{at}", place="promote", decisive=True)
    assert len(store.repros(finding)) == MOST_REPROS


def test_a_fixed_bug_is_not_reopened_by_another_op(store):
    fixed = meet(store, "add", place="promote", decisive=True)
    store.save(replace(fixed, status="fixed"))
    other = meet(store, "mul", place="promote", decisive=True)
    assert other.id != fixed.id and fingerprint(other) != fingerprint(fixed)
    assert store.get(fixed.id).status == "fixed"
    assert meet(store, "add", place="promote", decisive=True).status == "regressed"


def test_two_folders_never_give_one_id_to_two_bugs(store, tmp_path):
    other = Store(tmp_path / "other", create=True)
    here = meet(store, "add", place="promote", decisive=True)
    there = meet(other, "mul", place="promote", decisive=True)
    assert there.key == here.key and there.id != here.id
    third = Store(tmp_path / "third", create=True)
    assert meet(third, "add", place="promote", decisive=True).id == here.id


def test_a_wrong_dtype_and_a_wrong_value_in_one_place_are_two_findings(store):
    first = meet(store, "tanh", "half", place="rule", decisive=True, how=WRONG_DTYPE)
    assert meet(store, "tanh", "half", place="rule", decisive=True).id != first.id


def test_what_a_failure_needs_around_its_ops_joins_them_unless_they_run_other_lines():
    def cause(op, *lines):
        return Cause(str(WRONG_VALUES), ops=(op,), around=("other number",), lines=lines)

    assert is_same_cause(cause("mul"), cause("linspace"))
    assert is_same_cause(cause("mul", "guard"), cause("linspace", "guard", "incidental"))
    assert not is_same_cause(cause("mul", "guard"), cause("linspace", "folding"))
    assert not is_same_cause(cause("mul"), replace(cause("linspace"), around=("other weight",)))


def test_a_bug_of_export_is_one_finding_whichever_target_met_it(store):
    meet(store, "roll", how=CRASH, project="pytorch")
    finding = meet(store, "roll", how=CRASH, spec="llvm", project="pytorch")
    assert (finding.targets, finding.project) == (("tvm", "llvm"), "pytorch")
    assert meet(store, "sin").id != meet(store, "sin", spec="llvm").id


def test_a_split_moves_repros_and_leaves_the_id_with_the_first(store):
    for op in ("add", "mul", "sub"):
        finding = meet(store, op, place="promote", decisive=True)
    rest, new = split_off(store, finding, finding.details.more_repros[:1], "new", "")
    assert (rest.id, scripts(store, rest)) == (finding.id, ["# add", "# sub"])
    assert scripts(store, new) == ["# mul"] and store.program(new) == b"mul"
    assert fingerprint(new) != fingerprint(rest)
    assert meet(store, "mul", place="promote", decisive=True).id == new.id


def test_what_an_ordinary_model_could_meet_comes_first_and_a_limitation_last(store):
    meet(store, "view", how=CRASH, refusal=True)
    meet(store, "sum", "nonfinite")
    meet(store, "polygamma")
    meet(store, "bmm", "integer")
    meet(store, "cat", "overlapping inputs")
    meet(store, "relu", spec="onnxruntime,exporter=torchscript")
    meet(store, "conv2d", how=CRASH)
    meet(store, "mul", spec="tvm,pipeline=fuse")
    meet(store, "add", "integer")
    meet(store, "softmax", "half")
    ranked = [(each.title, priority(each)) for each in by_priority(store.findings())]
    assert ranked == [
        *[(name, 1) for name in ("add", "softmax")],
        *[(name, 2) for name in ("conv2d", "mul")],
        *[(name, 3) for name in ("sum", "polygamma", "bmm", "cat", "relu")],
        ("view", 4),
    ]
