"""Reads whatever someone was sent: a case file, a script, an issue's text or a saved model.

All of these are code, and reading one runs it. Call `read` in a process that can be thrown away.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from corpus.aten.capture import capture
from corpus.case import Case, read_source
from corpus.device import CPU
from corpus.errors import InputError
from corpus.intake.archives import read_archive
from corpus.intake.markdown import has_fence, is_python, scripts_in
from corpus.intake.pastes import notebook_code, unpasted, with_its_tests_run
from corpus.intake.script import read_python
from corpus.intake.submission import Submission
from corpus.printer import to_case

__all__ = ["Submission", "examples", "read"]

_ARCHIVE_SUFFIXES = (".pt2", ".pt", ".pth", ".ts", ".jit", ".torchscript", ".zip")
_KINDS = "a case file, a script, a notebook, a Markdown file, a .pt2 archive or a TorchScript trace"


def read(path: Path, example: int = 0, device: str = CPU) -> Submission:
    """A case in a file. The file runs where it lies, so hand a copy from `scratch_copy`."""

    def moved(case: Case) -> Case:
        """As a graph, because its Python may name the CPU anywhere."""
        return case if case.device == device or case.python else to_case(capture(case), device)

    found = _read(path, example, device)
    return replace(found, case=moved(found.case), others=tuple(map(moved, found.others)))


def _read(path: Path, example: int, device: str) -> Submission:
    if (found := examples(path)) is None:
        return read_archive(path)
    problems = []
    for source in found[example]:
        try:
            return read_python(path, source, device)
        except InputError as error:
            problems.append(error)
    raise problems[0]


def examples(path: Path) -> list[list[str]] | None:
    """Each example's possible scripts, or None for an archive. Contents count before the suffix."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it: {_KINDS}")
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path") from None
    suffix = path.suffix.lower()
    if not start:
        raise InputError(f"{path} is empty. Give {_KINDS}")
    if start.startswith(b"PK\x03\x04") or suffix in _ARCHIVE_SUFFIXES:
        return None
    if suffix == ".onnx":
        raise InputError(f"{path}: an ONNX model is no PyTorch case. Use fuzz check or fuzz reduce")
    if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{path} is neither text nor a PyTorch archive. Give {_KINDS}")
    text = read_source(path)
    try:
        if suffix == ".ipynb" or (text.lstrip().startswith("{") and '"nbformat"' in text):
            found = [[notebook_code(text)]]
        elif suffix not in (".md", ".markdown") and (is_python(text) or not has_fence(text)):
            found = [[unpasted(text)]]
        else:
            found = scripts_in(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not found:
        raise InputError(
            f"{path} has no Python code block. Put the script between ```python and ```"
        )
    return [list(map(with_its_tests_run, each)) for each in found]
