"""A case: a module with its inputs, as a case file defines them and as a target receives them."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import decode_source
from inspect import isfunction, signature
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import torch

from corpus.device import CPU, placed, seed, source_for
from corpus.errors import InputError, summary
from corpus.tensors import copy_tensor

SEED = 0
MAX_SOURCE_BYTES = 64 << 20


@dataclass(frozen=True)
class Scenario:
    """What a case file does with its model, in place of one call for each binding.

    `play` takes the model and what is to be called for it, and gives all that it saw, by name.
    """

    play: Callable[[torch.nn.Module, Callable[..., Any]], dict[str, Any]]
    new_module: Callable[[], torch.nn.Module]
    new_inputs: Callable[[int], Sequence[Any]]  # a copy would not share memory as these do
    trains: bool
    source: str
    device: str = CPU

    @property
    def has_control_flow(self) -> bool:
        return bool(re.search(r"\b(cond|while_loop|scan)\(", self.source))


@dataclass(frozen=True, eq=False)
class Case:
    """`bindings` holds the arguments of `forward`, once for each set of sizes."""

    module: torch.nn.Module
    bindings: tuple[tuple[Any, ...], ...]
    dynamic_shapes: Any = None
    onnx: Any = None  # an ONNX model for targets to take; `module` is then its reference
    scenario: Scenario | None = None
    device: str = CPU  # where its tensors are, and where it is to make new ones
    graph: Any = None  # the program of a saved model, which still has its user's names
    wraps: str = ""  # the member of `module` that is the user's own model, if it is not that itself
    python: str = ""  # the text of a Python program, which makes its function and inputs as it runs

    def inputs(self, binding: int = 0) -> tuple[Any, ...]:
        """A copy of one binding's arguments, strides kept."""
        if self.scenario:
            return tuple(self.scenario.new_inputs(binding))
        return _copy(self.bindings[binding])


def _copy(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return copy_tensor(value)
    if type(value) in (tuple, list):
        return type(value)(_copy(each) for each in value)
    if type(value) is dict:
        return {key: _copy(each) for key, each in value.items()}
    return value


def read_source(path: Path) -> str:
    """A Python file's text, decoded as Python would, and from UTF-16 too."""
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(f"{path} is over {MAX_SOURCE_BYTES >> 20} MiB, the limit for a script")
        data = path.read_bytes()
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            data = data.decode("utf-16").encode()
        return decode_source(data)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path") from None
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{path} is not Python text: {error}. Save it as UTF-8") from None


@contextmanager
def user_code(path: Path, doing: str) -> Iterator[None]:
    """Turn whatever a user's file raises into one message, with its line."""
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: syntax error: {error.msg}") from error
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f":{each.lineno}" for each in frames if each.filename == str(path)][-1:])
        raise InputError(f"{path}{line}: {doing} failed with {summary(error)}") from error


def run_source(source: str | CodeType, path: Path, name: str = "opsift_case") -> ModuleType:
    """Run a file's text as a module that is not `__main__`."""
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules[name] = module  # dataclasses and Dynamo look a class's module up by name
    with user_code(path, "running the file"):
        if isinstance(source, str):
            source = compile(source, str(path), "exec", dont_inherit=True)
        exec(source, module.__dict__)
    return module


def load_case(path: Path, source: str | None = None, device: str = CPU) -> Case:
    """Run a case file, or `source` in its place, and build its model and inputs."""
    torch.manual_seed(SEED)
    source = source_for(device, read_source(path) if source is None else source)
    with placed(device):
        return case_in(run_source(source, path), path, source, device)


def case_in(file: ModuleType, path: Path, source: str, device: str = CPU) -> Case:
    for name, what in (("Model", "class Model(torch.nn.Module)"), ("get_inputs", "get_inputs()")):
        if not callable(getattr(file, name, None)):
            raise InputError(f"{path} has no {name}: a case file defines `{what}`")
    play = getattr(file, "scenario", None)
    has_scenario = isfunction(play) and [*signature(play).parameters] == ["model", "compiled"]
    trains = has_scenario and getattr(file, "training", False) is True

    def new_module() -> torch.nn.Module:
        seed(device, SEED)
        with placed(device), user_code(path, "building Model"):
            module = file.Model(*getattr(file, "get_init_inputs", list)())
        if not isinstance(module, torch.nn.Module):
            raise InputError(f"{path}: Model must be a torch.nn.Module")
        return module.train() if trains else module.eval()

    def new_bindings() -> list[Any]:
        with placed(device), user_code(path, "making the inputs"):
            bindings = [file.get_inputs()]
            if hasattr(file, "get_other_inputs"):
                bindings.append(file.get_other_inputs())
            return [*bindings, *getattr(file, "get_more_inputs", list)()]

    module, bindings = new_module(), new_bindings()
    if not all(isinstance(each, list | tuple) for each in bindings):
        raise InputError(f"{path}: get_inputs() and get_other_inputs() must return lists")
    dynamic_shapes = getattr(file, "dynamic_shapes", None)
    if dynamic_shapes is None:
        del bindings[1:]  # a function compiled for fixed sizes owes nothing at others
    case = Case(module, tuple(tuple(each) for each in bindings), dynamic_shapes, device=device)
    if not has_scenario:
        return case
    scenario = Scenario(
        file.scenario, new_module, lambda at: new_bindings()[at], trains, source, device
    )
    return replace(case, scenario=scenario)
