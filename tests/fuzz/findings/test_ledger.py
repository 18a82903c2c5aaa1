"""No failure is lost: not to a rule that says too little, and not to a long queue."""

import pytest

from corpus.errors import InputError
from fuzz import targets
from fuzz.cli.config import read_config
from fuzz.findings.details import Failing
from fuzz.findings.ignore import IgnoreRule
from fuzz.findings.ledger import Ledger
from fuzz.findings.store import Store
from fuzz.oracle.verdict import WRONG_VALUES, Outcome

FAILING = Failing(Outcome("mismatch", "wrong", "run", WRONG_VALUES), "wrong", b"a program")


@pytest.mark.parametrize(
    "line", ['match = ""', 'match = "KeyError|"', 'match = "."', 'op = " "', 'target = ""', ""]
)
def test_a_rule_that_would_hide_everything_is_refused(tmp_path, line):
    (tmp_path / "fuzz.toml").write_text(f"[[ignore]]\nreason = 'later'\n{line}")
    with pytest.raises(InputError, match="every finding"):
        read_config(tmp_path / "fuzz.toml", set())


def test_a_finding_comes_back_when_its_rule_goes(tmp_path):
    store = Store(tmp_path, create=True)
    Ledger(store, [IgnoreRule(match="wrong")]).add_all(targets.parse("llvm"), [FAILING])
    for rules, status in ((None, "ignored"), ([IgnoreRule(match="other")], "new")):
        Ledger(store, rules)
        assert [each.status for each in store.findings()] == [status]


def test_every_failure_waits_however_many_do(tmp_path):
    store = Store(tmp_path, create=True)
    with store.transaction():
        Ledger(store).add_all(targets.parse("llvm"), [FAILING] * 600)
    assert len(store.failures()) == 600
