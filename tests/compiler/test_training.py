import copy
import runpy
from pathlib import Path

import pytest
import torch

import compiler

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "compiler_training.py"))
SMALL = {
    "bert": lambda: (BENCHMARK["Bert"](1, 16, 2, 50), BENCHMARK["bert_batch"](2, 8, 50)),
    "dlrm": lambda: (BENCHMARK["Dlrm"](3, 20, 4, 8), BENCHMARK["dlrm_batch"](6, 3, 20)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SMALL)
def test_twenty_steps_give_eagers_losses(name):
    torch.compiler.reset()
    torch.manual_seed(0)
    model, batch = SMALL[name]()
    losses = {}
    with torch.enable_grad():
        for contender in ("eager", "opsift"):
            step = BENCHMARK["trainer"](model, contender)
            torch.manual_seed(1)
            losses[contender] = torch.tensor([step(*batch) for _ in range(20)])
    torch.testing.assert_close(losses["opsift"], losses["eager"])
    assert len(losses["eager"].unique()) == 20


def test_a_trainable_module_updates_its_statistics_and_gives_gradients():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv1d(2, 3, 2), torch.nn.BatchNorm1d(3), torch.nn.ReLU())
    reference, x = copy.deepcopy(model), torch.randn(4, 2, 5)
    with torch.enable_grad():
        for function in (compiler.trainable(model, (x,)), reference):
            function(x).square().sum().backward()
    torch.testing.assert_close(model.state_dict(), reference.state_dict())
    torch.testing.assert_close(model[0].weight.grad, reference[0].weight.grad)
