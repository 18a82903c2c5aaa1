"""A machine that merely has a GPU gives the verdicts of one that has none."""

CASE = """\
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x.neg()
def get_inputs(): return [torch.ones(2)]
"""
# As TVM does on import, and then Dynamo in each compile.
ASKS = """\
import torch
def compiler(module, example_inputs, dynamic_shapes):
    if torch.cuda.is_available():
        torch.cuda.get_rng_state()
    return module
compiler.opsift = {"warm_up": lambda: torch.cuda.is_available()}
"""


def test_asking_for_a_gpu_before_the_fork_is_no_finding(with_driver, tmp_path):
    (tmp_path / "case.py").write_text(CASE)
    (tmp_path / "asks.py").write_text(ASKS)
    line = with_driver("check", "case.py", "--target", "asks.py:compiler", "--json").json
    assert line["verdict"] == "ok", line["detail"]
