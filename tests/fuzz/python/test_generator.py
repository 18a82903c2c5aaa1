import ast

import pytest
from hypothesis import Phase, find, settings

import fuzz
from corpus.program import codec
from corpus.python.form import Form, text_of
from corpus.python.watch import BrokenError, watched
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream
from fuzz.triage.traits import sites


@pytest.fixture(scope="module")
def programs():
    stream = Stream(Settings(language="python"))
    return [stream.program(7, index) for index in range(200)]


def test_a_target_that_just_calls_the_function_is_always_right(programs):
    assert {fuzz.check(each, lambda module, *_: module) for each in programs} == {"ok"}


def test_a_program_depends_on_its_seed_alone_and_is_stored_whole(programs):
    again = Stream(Settings(language="python")).program(7, 150)
    assert text_of(codec.loads(codec.dumps(again))) == text_of(programs[150])


def test_every_kind_of_statement_is_drawn(programs):
    trees = [ast.parse(text_of(each)) for each in programs]
    kinds = {type(node).__name__ for tree in trees for node in ast.walk(tree)}
    wanted = "AugAssign Delete For While Match Try With JoinedStr ListComp Starred ClassDef Yield"
    assert kinds >= {*wanted.split(), "Lambda", "Nonlocal", "Global", "Raise"}
    text = "\n".join(map(text_of, programs))
    for word in ("graph_break", "__slots__", "nn.Module", "autograd.Function", "backward()"):
        assert word in text


def test_values_live_in_every_place_and_change_between_calls(programs):
    found = [site for each in programs for site in sites(each)]
    traits = {trait for site in found for trait in site.traits}
    assert traits >= {"captured", "global", "made outside", "between calls"}
    assert any(len(Form(text_of(each)).passed) > 1 for each in programs)


@pytest.mark.parametrize(
    "body",
    [
        "v1 = list({'a', 'b'})",
        "v1 = str(object())",
        "v1 = (1, 2) is tuple([1, 2])",
        "v1 = list(itertools.count())",
        "v1 = 1\ncollections.Counter.update = None",
    ],
)
def test_what_python_does_not_fix_or_what_outlasts_the_program_is_refused(python, body):
    with pytest.raises(BrokenError):
        watched(text_of(python(body)))


def test_hypothesis_draws_python_too():
    quick = settings(derandomize=True, database=None, phases=[Phase.generate])
    found = find(fuzz.programs(language="python"), lambda p: "class" in text_of(p), settings=quick)
    assert fuzz.check(found, "eager") == "ok"
