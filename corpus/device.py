"""Where a case's tensors live. A program names no device: it is placed when it becomes a case."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU, CUDA = "cpu", "cuda"
_CPU_AUTOCAST = re.compile(r"""(autocast\(\s*(?:device_type\s*=\s*)?)(["'])cpu\2""")
_FROM_A_FILE = "torch.frombuffer(bytearray(file.read(size)), dtype=dtype)"
_entered: list[str] = []


@contextmanager
def placed(device: str) -> Iterator[None]:
    """Inside, new tensors are made on that device."""
    if device == CPU or _entered:
        yield
        return
    torch.set_default_device(device)
    _entered.append(device)
    try:
        yield
    finally:
        _entered.clear()
        torch.set_default_device(None)


def source_for(device: str, source: str) -> str:
    """A case file's text, with what the default device does not reach moved too."""
    if device == CPU:
        return source
    source = _CPU_AUTOCAST.sub(rf"\1\2{device}\2", source)
    return source.replace(f"{_FROM_A_FILE}\n", f"{_FROM_A_FILE}.to(torch.get_default_device())\n")


def script_for(device: str, source: str) -> str:
    """The same for a file that is to run alone, and so must set the default device itself."""
    line, source = f'torch.set_default_device("{device}")', source_for(device, source)
    if device == CPU or line in source:
        return source
    imports = r"(?m)^import torch\n((import \S+( as \w+)?|from \S+ import [\w, ]+)\n)*"
    return re.sub(imports, rf"\g<0>\n{line}\n", source, count=1)


def seed(device: str, number: int) -> None:
    torch.default_generator.manual_seed(number)
    if device == CUDA:
        torch.cuda.manual_seed(number)


def random_state() -> bytes:
    """Of the CPU's generator, and then of the GPU's if this process has used one."""
    states = [torch.get_rng_state()]
    if torch.cuda.is_initialized():
        states.append(torch.cuda.get_rng_state())
    return b"".join(ctypes.string_at(each.data_ptr(), each.nbytes) for each in states)


def set_random_state(state: bytes) -> None:
    whole = torch.frombuffer(bytearray(state), dtype=torch.uint8)
    torch.set_rng_state(whole[: (size := len(torch.get_rng_state()))].clone())
    if len(whole) > size:
        torch.cuda.set_rng_state(whole[size:].clone())
