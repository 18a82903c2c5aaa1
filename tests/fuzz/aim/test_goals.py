"""`--fail-unless-reached` is not met by a condition alone."""

import ast

import pytest

from fuzz.aim.goals import goals
from fuzz.aim.probes import HIT, LOOP, probed

NESTED = "y = x\nif x > 0:\n    if x > 5:\n        y = -x\nreturn y"
GUARDED = "for each in [x]:\n    if each <= 5:\n        continue\n    x = -x\nreturn x"


@pytest.mark.parametrize(
    ("body", "idle", "working"),
    [
        (NESTED, [0, 1], [9]),
        (GUARDED, [0], [9]),
        ("if x > 5: x = -x", [0], [9]),
        ("if x > 5:\n    return x\nreturn -x", [0], [0, 9]),
        ("for _ in range(x):\n    x += 1", [0], [1]),
        ("return -x", [], [0]),
    ],
)
def test_what_a_condition_guards_must_run(body, idle, working):
    probes, hit = [], set()
    source = "def f(x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    names = {HIT: hit.add, LOOP: lambda _: None}
    exec(compile(probed(ast.parse(source), probes), "f.py", "exec"), names)
    wanted = goals(probes, {at for at, each in enumerate(probes) if not each.turn})
    for arguments, is_reached in ((idle, False), (working, True)):
        for each in arguments:
            names["f"](each)
        assert any(map(hit.issuperset, wanted)) == is_reached
