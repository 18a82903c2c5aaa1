"""Reads saved models: `.pt2` archives and TorchScript traces."""

from __future__ import annotations

import pickle
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from corpus.aten.capture import capture, from_exported, quiet
from corpus.case import SEED, Case
from corpus.errors import InputError, summary
from corpus.intake.submission import Submission
from corpus.leaves import map_tensors, tensor_leaves
from corpus.printer import to_case
from corpus.program.eager import evaluate


def read_archive(path: Path) -> Submission:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] or name for name in archive.namelist()}
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"{path} is truncated, or is no archive from torch.export.save or torch.jit.save "
            f"({summary(error)}). Copy it again, or save the model again"
        ) from error
    is_torchscript = "constants.pkl" in members
    if "data.pkl" in members and not is_torchscript:
        raise InputError(
            f"{path} is from torch.save, which keeps weights but no graph or inputs. "
            "Give the script that builds the model, or save it with torch.export.save"
        )
    try:
        # An open file, because the loaders go by a name's suffix.
        with quiet(), path.open("rb") as file:
            if is_torchscript:
                return _read_torchscript(path, file, "traced_inputs.pkl" in members)
            return _read_exported(file)
    except InputError:
        raise
    except Exception as error:
        loader = "torch.jit.load" if is_torchscript else "torch.export.load"
        raise InputError(
            f"cannot read {path} with {loader} ({summary(error)}). It may be damaged, or need a "
            f"GPU, a custom op or another torch than {torch.__version__}. Save it again on the CPU"
        ) from error


def _read_exported(file: Any) -> Submission:
    exported = torch.export.load(file)
    if exported.example_inputs is not None:
        return Submission(case_of_exported(exported, exported.example_inputs))
    note = "the archive holds no inputs, so they were made up"
    return Submission(case_of_exported(exported, None), notes=(note,))


def case_of_exported(exported: ExportedProgram, example: Any) -> Case:
    """The graph as a module again, with its own example inputs or made-up ones if given none."""
    if not tensor_leaves(example):
        example = exported.example_inputs or _make_up(
            _declared_inputs(exported), lambda inputs: evaluate(from_exported(exported, inputs))
        )
    return replace(to_case(graph := from_exported(exported, example)), graph=graph)


def _declared_inputs(exported: ExportedProgram) -> list[Any]:
    def blank(like: torch.Tensor) -> torch.Tensor:
        shape = [size if isinstance(size, int) else 3 for size in like.shape]
        return torch.empty(shape, dtype=like.dtype)

    nodes = exported.graph.find_nodes(op="placeholder")
    specs = zip(nodes, exported.graph_signature.input_specs, strict=True)
    return map_tensors(blank, [node.meta.get("val") for node, spec in specs if spec.target is None])


def _make_up(blanks: Any, run: Callable[[Any], Any]) -> Any:
    """Random inputs like these. Integers may be indices, so they are as varied as `run` takes."""
    generator = torch.Generator().manual_seed(SEED)

    def draw(limit: int, like: torch.Tensor) -> torch.Tensor:
        if like.is_floating_point() or like.is_complex():
            return torch.randn(like.shape, generator=generator).to(like.dtype)
        limit = 2 if like.dtype == torch.bool else limit
        return torch.randint(limit, like.shape, generator=generator).to(like.dtype)

    for limit in (100, 10, 2):
        inputs = map_tensors(partial(draw, limit), blanks)
        with suppress(Exception), torch.no_grad():
            run(map_tensors(torch.clone, inputs))
            return inputs
    return map_tensors(partial(draw, 1), blanks)


def _read_torchscript(path: Path, file: Any, has_inputs: bool) -> Submission:
    module = torch.jit.load(file, map_location="cpu")
    inputs = _traced_inputs(path) if has_inputs else None
    if not inputs:
        raise InputError(
            f"{path} holds no example inputs: only a traced module does. Give a script that calls "
            f"torch.jit.trace(torch.jit.load({path.name!r}), inputs)"
        )
    inputs = _make_up(inputs, lambda each: module(*each))
    note = "a trace keeps only the shapes and dtypes of its inputs, so their values were made up"
    return Submission(case_of_torchscript(module, inputs), notes=(note,))


def _traced_inputs(path: Path) -> Sequence[Any] | None:
    """Tensors like those that a trace was made with. The archive leaves their contents out."""
    with zipfile.ZipFile(path) as archive:
        member = next(name for name in archive.namelist() if name.endswith("/traced_inputs.pkl"))

        class Reader(pickle.Unpickler):
            def persistent_load(self, saved: Any) -> Any:
                _, storage, *_, length = saved
                return storage(length)

        return Reader(archive.open(member)).load().get("forward")


def case_of_torchscript(model: Any, inputs: Sequence[Any]) -> Case:
    """The TorchScript code as a module of ATen calls, at the sizes of these inputs."""
    from torch._export.converter import TS2EPConverter

    def run(self: torch.nn.Module, *args: Any) -> Any:
        return model(*args)

    try:
        with quiet():
            module = TS2EPConverter(model, tuple(inputs)).convert().module()
    except Exception:
        # The converter lacks some constructs. Running the code shows which ops it calls.
        module = type("Model", (torch.nn.Module,), {"forward": run})()
    return to_case(capture(Case(module, (tuple(inputs),))))
