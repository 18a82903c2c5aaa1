"""The machine and the versions that a finding was met on."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from functools import cache
from pathlib import Path

import torch
from torch.utils.collect_env import get_pretty_env_info

from fuzz.findings.details import Environment
from fuzz.host import gpus
from fuzz.targets import Spec, triton
from fuzz.targets.target import Options, installed_version

_COLLECTING = "from torch.utils import collect_env; print(collect_env.get_pretty_env_info())"


def environment(spec: Spec, for_pytorch: bool) -> Environment:
    names = ["numpy", *["onnx", "onnxscript"] * spec.through_onnx]
    names += [triton.TRITON] if spec.is_interpreted else []
    return Environment(
        platform.python_version(),
        spec.target.versions() | {name: installed_version(name) for name in names},
        f"{platform.system()} {platform.release()}",
        platform.machine(),
        _processor(),
        _collect_env() if for_pytorch else "",
    )


@cache
def _collect_env() -> str:
    if gpus.is_gpus_worker():  # it would use CUDA
        command = [sys.executable, "-P", "-c", _COLLECTING]
        variables = gpus.users_environment()
        text = subprocess.run(command, env=variables, capture_output=True, text=True).stdout
    else:
        text = get_pretty_env_info()
    return "\n".join(line for line in text.splitlines() if not line.startswith("Vulnerability"))


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    name = next(names, platform.processor())
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, {os.cpu_count()} cores"


def about_the_place(met: Options, reduced: Spec) -> tuple[str, ...]:
    """`met` is the place of the first failure. A reduction leaves it if the host fails alike."""
    if not met or not reduced.target.is_built_in:
        return ()
    where, host = met.get("triple", "the RPC server"), "the host"
    if "device" in met:
        where, host = "the GPU", "the CPU"
    elif triton.is_chosen(met):
        where, host = "the code for a GPU", "the CPU, through C++"
    if reduced.place:
        return (f"needs {where}: it does not fail like this on {host}",)
    return (f"does not need {where}: it fails alike on {host}",)
