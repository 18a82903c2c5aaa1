"""A plainly wrong result is a bug, however awkward it is to judge."""

import pytest

BACKEND = """
import torch
calls = []
def backend(graph, example_inputs):
    def run(*inputs):
        calls.append(None)
        return [result * (2 if len(calls) > {right} else 1) for result in graph(*inputs)]
    return run
"""
SCRIPTS = {
    "a compiled class": BACKEND.format(right=0)
    + """
@torch.compile(backend=backend)
class Model(torch.nn.Module):
    def forward(self, x):
        return x.exp()
Model()(torch.ones(3))
""",
    "call 2,001": BACKEND.format(right=2000)
    + """
compiled = torch.compile(lambda x: x.exp(), backend=backend)
for _ in range(2001):
    compiled(torch.ones(3))
""",
    "complex half": BACKEND.format(right=0)
    + """
torch.compile(lambda x: torch.complex(x, x), backend=backend)(torch.ones(3).half())
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_doubled_result_is_a_mismatch(cli, name):
    (path := cli.folder / "script.py").write_text(SCRIPTS[name])
    assert cli("check", path, "--json").json["verdict"] == "mismatch"
