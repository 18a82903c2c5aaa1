import subprocess
import tomllib
from pathlib import Path

import pytest

from fuzz.oracle.signature import causes, headline, normalise

BUGS = tomllib.loads((Path(__file__).parent / "crash_messages.toml").read_text())


@pytest.mark.parametrize("bug", [name for name, messages in BUGS.items() if len(messages) > 1])
def test_the_messages_of_one_bug_are_alike(bug):
    assert len({normalise(each) for each in BUGS[bug]}) == 1


def test_different_bugs_stay_apart():
    assert len({normalise(messages[0]) for messages in BUGS.values()}) == len(BUGS)


@pytest.mark.parametrize(("bug", "word"), [("not_a_float", "MatchesCode"), ("index_dtypes", "Max")])
def test_a_parenthesis_is_kept_when_it_names_the_bug(bug, word):
    assert word in normalise(BUGS[bug][0]).split()


def test_the_error_that_dynamo_quotes_is_the_headline():
    wanted = "RuntimeError: too many indices for tensor of dimension 0 (got 1)"
    assert headline(BUGS["fake_index"][0]) == wanted


def test_a_tools_complaint_counts_and_not_its_command_line():
    error = RuntimeError("Command:\ng++ a.cpp\n\nOutput:\na.cpp:3:9: error: no match for call")
    error.__cause__ = subprocess.CalledProcessError(1, ["g++", "a.cpp"])
    assert headline(str(causes(error)[-1])) == "no match for call"
