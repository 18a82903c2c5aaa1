import json
from types import SimpleNamespace

import pytest
import torch

from corpus.program import Printed
from fuzz import targets
from fuzz.cli.bisect import find_changes
from fuzz.findings.details import Conclusion, Details, Identity, Known
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Cell, Store
from fuzz.oracle.judge import judge_program
from fuzz.oracle.signature import normalise
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.steering.knowledge import lacks
from fuzz.steering.known import Triggers
from fuzz.steering.packing import Packer
from fuzz.triage.cause import plain_key
from fuzz.triage.title import title_of
from fuzz.triage.traits import sites, trigger_of

INTS = torch.ones(2, dtype=torch.int64)
VALUES = Outcome("mismatch", signature=Signature.parse("mismatch|values"))


def key_of(outcome, program):
    return plain_key(SimpleNamespace(outcome=outcome, program=program))


def test_one_promotion_bug_in_several_ops_has_one_key(program_of):
    functions = (lambda x: x * 1.5, lambda x: x + 1.5)
    assert len({key_of(VALUES, program_of(each, INTS)) for each in functions}) == 1


def test_crashes_in_two_functions_have_two_keys_whatever_the_stage(program_of):
    def key(function, stage):
        signature = Signature.parse(f"crash|{stage}|TypeError|{function.__name__}|needs T")
        return key_of(Outcome("crash", signature=signature), program_of(function, INTS))

    assert key(torch.sqrt, "build") == key(torch.sqrt, "optimise") != key(torch.tanh, "build")


def test_a_truth_value_in_a_message_makes_no_second_bug():
    assert normalise("keepdim True is bad") == normalise("keepdim False is bad") == "keepdim is bad"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda x: x << 1, lambda x: x.bitwise_right_shift(x)),
        (torch.zeros_like, torch.ones_like),
        (lambda x: torch.min(x, x), lambda x: torch.maximum(x, x)),
    ],
)
def test_two_spellings_of_an_op_have_one_key(program_of, one, other):
    assert len({key_of(VALUES, program_of(each, INTS)) for each in (one, other)}) == 1


def test_a_nan_scalar_is_a_nonfinite_input_and_an_infinite_bound_is_not(program_of):
    def traits(bound):
        return sites(program_of(lambda x: x.clamp(min=bound), INTS.float()))[0].traits

    assert "nonfinite" in traits(torch.nan)
    assert "nonfinite" not in traits(-torch.inf)


def test_a_long_programs_title_names_its_first_and_last_ops(program_of):
    found = sites(program_of(lambda x: x.sin().cos().exp().neg().abs(), INTS.float()))
    title = title_of(Outcome("timeout", stage="build"), found)
    assert title == "sin + cos + ... + abs hangs in build"


def test_wrong_values_in_two_plain_ops_are_two_bugs(program_of):
    keys = {key_of(VALUES, program_of(each, INTS.float())) for each in (torch.sin, torch.cos)}
    assert len(keys) == 2


def test_a_trigger_needs_its_traits_and_tolerates_more(program_of):
    known = Known("a/0", Signature(), trigger_of(sites(program_of(lambda x: x * 1.5, INTS))))
    assert Triggers([known]).within(sites(program_of(lambda x: x.abs() * 2.5, INTS.to(torch.int8))))
    assert not Triggers([known]).within(sites(program_of(lambda x: x * 2, INTS)))
    assert not Triggers([known]).within(sites(program_of(lambda x: x * 1.5, INTS.float())))


def test_an_op_is_only_given_up_on_after_more_than_one_refusal():
    def cell(op, dtype, passed, lacking):
        return Cell("t", "1", op, dtype, passed, 0, lacking)

    cells = [
        cell("once", "float32", 0, 1),
        cell("never", "float32", 0, 2),
        cell("some", "int8", 0, 2),
        cell("some", "float32", 3, 0),
        cell("odd_argument", "float32", 9, 3),
    ]
    assert lacks(cells) == {("never", ""), ("never", "float32"), ("some", "int8")}


@pytest.mark.parametrize(
    ("failure_rate", "marginal", "sizes"),
    [(0.005, 0.1, range(8, 17)), (0.5, 0.1, [1]), (0, 0.95, [1])],
)
def test_packs_are_large_only_where_they_pay(failure_rate, marginal, sizes):
    assert Packer(failure_rate * 30, 30, alone=1.0, singles=9, share=marginal).size() in sizes


def test_wrong_values_in_a_pack_send_only_their_owners_back(program_of, plugins):
    functions = (torch.neg, torch.tanh, torch.abs, lambda x: (x.cos(), x.sin()), torch.relu)
    programs, checked = [program_of(each, INTS.float()) for each in functions], []

    def timed(program):
        checked.append(program)
        return judge_program(program, targets.parse(f"{plugins}:two_bugs")), 1.0

    verdicts = {program: outcome.verdict for program, outcome, _ in Packer().check(programs, timed)}
    assert [verdicts[each] for each in programs] == ["ok", "mismatch", "ok", "mismatch", "ok"]
    assert checked[1:] == [programs[1], programs[3]]


def test_a_doubt_in_a_pack_sends_only_its_owner_back(program_of):
    programs = [program_of(each, torch.ones(4)) for each in (torch.neg, torch.sin, torch.abs)]
    doubt, checked = Outcome("unstable", unsure=(1,)), []

    def timed(program):
        checked.append(program)
        return doubt, 1.0

    assert [o.verdict for _, o, _ in Packer().check(programs, timed)] == ["ok", "ok", "unstable"]
    assert checked[1:] == [programs[1]]


@pytest.mark.parametrize(
    ("history", "changes"),
    [
        ("xxx...", {"fixed": "3"}),
        ("....xx", {"brought": "4"}),
        ("..xx..", {"brought": "2", "fixed": "4"}),
        ("?xx?..", {"fixed": "4"}),
        ("xxxxxx", {}),
        ("??????", {}),
    ],
)
def test_bisection_names_the_release_and_skips_unusable_ones(history, changes):
    states = {"x": True, ".": False, "?": None}
    assert find_changes(list("012345"), lambda version: states[history[int(version)]]) == changes


@pytest.mark.parametrize(("traits", "findings"), [(["empty"], 1), ([], 2)])
def test_two_errors_of_one_unusual_call_are_one_finding(tmp_path, traits, findings):
    ledger = Ledger(Store(tmp_path, create=True))
    for error in ("crash|run|IndexError", "crash|run|ValueError"):
        it = Identity(error, (("cat", tuple(traits)),), Signature.parse(error), "crash", "tvm", "")
        ledger.conclude("tvm", Conclusion(it, Details(Outcome("crash")), b"", Printed(""), True))
    assert len(ledger.findings) == findings


def test_bisection_varies_the_exporter_too_and_skips_what_is_not_this_bug(
    monkeypatch, tmp_path, capsys
):
    from fuzz.cli import bisect

    wrong = Outcome("mismatch", signature=Signature.parse("mismatch|values"))
    history = {
        "onnxruntime": [wrong, wrong, Outcome("unsupported")],
        "onnxscript": [
            Outcome("ok"),
            Outcome("crash", signature=Signature.parse("crash|run|E|f|x")),
            wrong,
        ],
    }
    monkeypatch.setattr(bisect.releases, "releases", lambda package: ["0", "1", "2"])
    monkeypatch.setattr(
        bisect, "_try_release", lambda name, version, task: history[name][int(version)]
    )
    (tmp_path / "case.py").touch()
    bisect.bisect(str(tmp_path / "case.py"), target="onnxruntime", as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["package"], result["brought"], result["fixed"]) == ("onnxscript", "2", None)
