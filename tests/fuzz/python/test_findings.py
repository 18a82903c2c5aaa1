"""On the real Dynamo, with faults that it has in the pinned release of PyTorch."""

import subprocess
import sys

import pytest

from corpus.python.form import Form, statements, text_of
from fuzz import targets
from fuzz.findings.grouping import is_same_cause
from fuzz.findings.ordinary import CURIOSITY
from fuzz.oracle.executor import Executor
from fuzz.triage.constructs import constructs
from fuzz.triage.failing_program import FailingProgram
from fuzz.triage.pipeline import triage
from fuzz.triage.python import PythonSubject

NOISE = """\
v5 = [3, 1, 2]
v5.sort(key=lambda item: -item)
for v6 in v5:
    v7 = {'a': v6}
"""


@pytest.fixture(scope="module")
def conclude():
    executor, spec = Executor(lambda: None), targets.parse("dynamo:eager")

    def run(program):
        outcome = executor.check(program, spec, patient=True)
        assert outcome.is_bug
        subject = PythonSubject(FailingProgram(executor, program, spec, outcome), "repro.data")
        return triage(subject, executor), Form(text_of(subject.it.program))

    yield run
    executor.reset()


def test_a_failure_shrinks_to_its_line_and_its_repro_fails_alone(python, conclude, tmp_path):
    body = f"{NOISE}v8 = collections.OrderedDict(a=v7, b=2)\nv1 = copy.copy(v8)\nv9 = len(v5)"
    found, form = conclude(python(body, seen="v1, v9"))
    assert len(list(statements(form.f.body))) == 1 and found.confirmed
    assert found.identity.title.startswith("copy.copy(OrderedDict(")
    assert not any(CURIOSITY in traits for _, traits in found.identity.trigger)
    (tmp_path / "repro.py").write_text(found.repro.source)
    done = subprocess.run([sys.executable, "repro.py"], cwd=tmp_path, capture_output=True)
    assert b"AssertionError" in done.stderr and "corpus" not in found.repro.source


@pytest.mark.parametrize(
    ("body", "is_usual"),
    [
        ("v1 = {'a': x}.popitem()", True),
        ("v1 = [functools.partial(torch.add, x)(each) for each in range(2)]", True),
        ("v1 = operator.itemgetter(1)", False),
        ("v1 = collections.deque([x])", False),
        ("v1 = list(itertools.groupby('a'))", False),
    ],
)
def test_only_everyday_python_ranks_as_ordinary(python, body, is_usual):
    assert all(CURIOSITY not in each.traits for each in constructs(python(body))) == is_usual


def test_one_handler_is_one_cause_whatever_it_raises(python, conclude):
    of_a_dict, of_a_module, other = (
        conclude(python(body))[0]
        for body in (
            "v1 = format({})",
            "v1 = format(torch.nn.Identity())",
            "v1 = torch.tensor(collections.deque([1]))",
        )
    )
    assert of_a_dict.identity.signature != of_a_module.identity.signature
    assert is_same_cause(of_a_dict.identity.cause, of_a_module.identity.cause)
    assert not is_same_cause(of_a_dict.identity.cause, other.identity.cause)


def test_a_campaign_gives_findings_that_every_command_takes(cli):
    flags = "--target dynamo:eager --language python --cases 8 --seed 1 --jobs 1 --no-compare"
    found = cli("run", *flags.split(), "--json").json["findings"]
    assert found and all(each["reduced"] for each in found)
    first = found[0]["id"]
    assert "def run(compile)" in cli("show", first).out
    assert cli("report", "--html", "page.html").status == 0
    assert first in (cli.folder / "page.html").read_text()
    assert "fixed" not in (replayed := cli("replay").out) and first in replayed
    repro = cli.folder / "fuzz-out" / "findings" / first / "repro.py"
    assert cli("check", repro).status == 1


def test_generated_files_can_be_checked_and_a_failing_one_reduced(cli, python):
    assert cli("gen", "--language", "python", "--count", 2, "--out", "made").status == 0
    assert cli("check", *(cli.folder / "made").glob("*.py"), "--target", "eager").status == 0
    (cli.folder / "sent.py").write_text(text_of(python(f"{NOISE}v1 = format(v7)")))
    assert cli("reduce", "sent.py", "--jobs", 1).status == 0
    repro = (cli.folder / "sent_repro.py").read_text()
    assert "format(" in repro and "sort" not in repro
