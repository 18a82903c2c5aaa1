"""Eager PyTorch as a target, for the calls that kill it while programs are being generated."""

from __future__ import annotations

from fuzz.targets.target import Script, Target

TARGET = Target(
    name="eager",
    help="eager PyTorch against itself: a crash of its own is a finding",
    stages=("run",),
    compile=lambda job: job.case.module,
    script=lambda options, program: Script([], ["torch.set_num_threads(1)", "compiled = model"]),
    project="pytorch",
    is_reference=True,
)
