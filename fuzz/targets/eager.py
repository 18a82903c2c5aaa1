"""Eager PyTorch as a target, for the calls that kill it while programs are being generated."""

from __future__ import annotations

from fuzz.targets import cuda
from fuzz.targets.target import Recipe, Target, stage

TARGET = Target(
    name="eager",
    help="eager PyTorch against itself: its own crashes, and gradients that are not slopes",
    stages=("run",),
    recipe=lambda options, subject: Recipe(
        [],
        [
            *(["torch.set_num_threads(1)"] if subject.printed else []),
            stage("run"),
            "compiled = model",
        ],
    ),
    reads={"aten": {}, "python": {}},
    project="pytorch",
    is_reference=True,
    options=cuda.OPTION,
    vet=cuda.vet,
    features=("gradients", "complex", "float8", "seeded draws"),
    guards="never",
)
