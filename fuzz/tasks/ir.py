"""Prints a file's model after stages of the built-in compiler."""

from __future__ import annotations

import os
from pathlib import Path

import torch

from corpus import intake
from corpus.errors import InputError, summary
from fuzz import targets
from fuzz.confinement.scratch import scratch_copy
from fuzz.oracle.executor import Executor
from fuzz.targets import llvm
from fuzz.targets.target import Job
from fuzz.tasks.requests import PrintStages, Stages
from fuzz.workers.sandbox import Death, Enter
from fuzz.workers.serve import Channel


def run(request: PrintStages, executor: Executor, channel: Channel) -> Stages:
    import compiler

    path, asked = Path(request.file.path), request.stages
    stages = compiler.STAGES if "all" in asked else asked
    if unknown := [stage for stage in stages if stage not in compiler.STAGES]:
        raise InputError(f"no stage {unknown[0]!r}. Use all, or {', '.join(compiler.STAGES)}")
    options = targets.parse(request.spec).options

    def work(enter: Enter) -> list[tuple[str, str]]:
        case = intake.read(copy).case
        if case.python:
            raise InputError(f"{path} is a Python program, and the built-in compiler takes graphs")
        os.chdir(copy.parent)
        try:
            with torch.no_grad():
                compiled, _ = llvm.build(Job(case, options, enter))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{path} does not compile: {summary(error)}") from None
        return [(stage, compiled.text(stage)) for stage in stages]

    with scratch_copy(path, *(intake.examples(path) or [[]])[0]) as copy:
        texts = executor.run_confined(work, copy.parent, executor.patience)
    if isinstance(texts, Death):
        raise InputError(f"compiling {path} ended in {texts.cause}. See `fuzz check {path}`")
    return Stages(tuple(texts))
