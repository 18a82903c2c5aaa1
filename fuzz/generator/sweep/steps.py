"""An optimiser's step with its scheduler, compiled as a training script would."""

from __future__ import annotations

from typing import Any

from corpus.program import Program
from corpus.python.form import Form, program_of
from fuzz.generator.choices import Choices
from fuzz.generator.samples import settings_of

_SCHEDULERS = (
    "StepLR(v2, 1, 0.5)",
    "ExponentialLR(v2, 0.5)",
    "LinearLR(v2, 0.5, 1.0, 2)",
    "CosineAnnealingLR(v2, 4)",
    "LambdaLR(v2, lambda step: 1 / (1 + step))",
)
_PROGRAM = """\
def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = torch.nn.Parameter(torch.tensor([[0.5, -1.0, 2.0], [0.25, 3.0, -0.75]]))
    v1.grad = torch.tensor([[1.0, 0.5, -2.0], [-0.25, 0.0, 1.5]])
    v2 = torch.optim.{name}([v1], {settings})
    v3 = torch.optim.lr_scheduler.{scheduler}

    @compile
    def f(x):
        v2.step()
        {inside}
        return x + 1
"""


def compiled_step(optimiser: Any, choices: Choices) -> Program:
    settings = {name: repr(each) for name, each in choices.pick(settings_of(optimiser)).items()}
    # A rate that is a tensor is an input of the graph. A float has to be guarded.
    settings["lr"] = choices.pick(("torch.tensor(0.125)", "0.125"))
    inside, outside = choices.sample(("v3.step()", "pass"), 2)
    text = _PROGRAM.format(
        name=optimiser.optim_cls.__name__,
        settings=", ".join(f"{name}={value}" for name, value in settings.items()),
        scheduler=choices.pick(_SCHEDULERS),
        inside=inside,
    )
    calls = f"    y = f(x)\n    yield (v1,)\n    {outside}\n" * 3
    return program_of(Form(text + calls).text())
