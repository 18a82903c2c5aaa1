import contextlib
import copy
import io

import pytest

import fuzz
from corpus.errors import InputError


def after(change):
    """A target that passes the function's own result through `change`."""
    return lambda module, *_: lambda *args: (lambda y, *rest: (y, *change(*rest)))(*module(*args))


def on_copies(module, *_):
    return lambda *args: module(*copy.deepcopy(args))


def remembers(module, *_):
    kept = {}
    return after(lambda v: [kept.setdefault("first", v)])(module)


def silent(module, *_):
    def run(*args):
        with contextlib.redirect_stdout(io.StringIO()):
            return module(*args)

    return run


def unbounded(module, *_):
    return lambda x, v1: module(x, type(v1)(v1))


@pytest.mark.parametrize(
    ("lines", "target", "words"),
    [
        ({"body": "v1 = (1, 2)"}, after(lambda v: [list(v)]), "v1 is a list, expected a tuple"),
        ({"body": "v1 = True"}, after(lambda v: [1]), "v1 is 1, expected True"),
        ({"body": "v1 = {'b': 1, 'a': 2}"}, after(lambda v: [dict(sorted(v.items()))]), "'a'"),
        ({"body": "v1 = iter([1, 2])"}, after(lambda v: [iter([1])]), "v1[1] is missing"),
        (
            {"body": "v1 = []\nv2 = v1", "seen": "v1, v2"},
            after(lambda a, b: [a, list(b)]),
            "v2 is a copy, expected v1 itself",
        ),
        ({"body": "v1 = x[:1]", "seen": "x, v1"}, after(lambda v: [v.clone()]), "memory"),
        ({"body": "v1.append(1)", "before": "v1 = []"}, on_copies, "v1[0] is missing"),
        (
            {"body": "v3 = copy.copy(v1)", "before": "v1 = collections.deque([], 2)", "seen": "v3"},
            unbounded,
            "v3.maxlen is None, expected 2",
        ),
        (
            {"body": "v3 = len(v1)", "before": "v1 = []", "between": "v1.append(1)", "seen": "v3"},
            remembers,
            "v3 is 0, expected 1",
        ),
        ({"body": "v1 = 1\nprint('a')"}, silent, "expected ['a']"),
    ],
)
def test_all_that_a_caller_sees_is_judged(python, lines, target, words):
    assert fuzz.check(python(**lines), lambda module, *_: module) == "ok"
    verdict = fuzz.check(python(**lines), target)
    assert verdict == "mismatch" and words in verdict.detail


def test_the_order_of_a_set_is_not_judged(python):
    reordered = after(lambda v: [set(sorted(v, reverse=True))])  # noqa: C414
    assert fuzz.check(python("v1 = {0, 8, 16}"), reordered) == "ok"


def test_a_graph_break_is_no_bug(python):
    program = python("v1 = [1]\ntorch._dynamo.graph_break()\nv1.append(2)")
    assert fuzz.check(program, "dynamo:eager") == "ok"


def test_a_function_that_dynamo_never_traced_does_not_count_as_checked(python):
    program = python("for v1 in range(2):\n    torch._dynamo.graph_break()")
    assert fuzz.check(program, "dynamo:eager") == "unsupported"


def test_a_compiler_of_graphs_is_given_no_python(python):
    with pytest.raises(InputError, match="takes graphs"):
        fuzz.check(python("v1 = 1"), "llvm")
