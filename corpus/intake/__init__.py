"""Reads whatever someone was sent: a case file, a script, an issue's text or a saved model.

All of these are code, and reading one runs it. Call `read` in a process that can be thrown away.
"""

from __future__ import annotations

import ast
from pathlib import Path

from corpus.case import read_source
from corpus.errors import InputError
from corpus.intake.archives import read_archive
from corpus.intake.markdown import has_fence, scripts_in
from corpus.intake.script import read_python
from corpus.intake.submission import Submission

__all__ = ["Submission", "read"]

_ARCHIVE_SUFFIXES = (".pt2", ".pt", ".pth", ".ts", ".jit", ".torchscript", ".zip")
_KINDS = "a case file, a script, a Markdown file with one, a .pt2 archive or a TorchScript trace"


def read(path: Path) -> Submission:
    """The case in a file. Its contents decide what kind of file it is, before its suffix does."""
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
        return read_archive(path)
    if suffix == ".onnx":
        raise InputError(f"{path}: an ONNX model is no PyTorch case. Use fuzz check or fuzz reduce")
    if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{path} is neither text nor a PyTorch archive. Give {_KINDS}")
    text = read_source(path)
    if suffix in (".md", ".markdown") or (has_fence(text) and not _is_python(text)):
        return _read_markdown(path, text)
    return read_python(path, text)


def _is_python(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True


def _read_markdown(path: Path, text: str) -> Submission:
    problems = []
    for source in scripts_in(text):
        try:
            return read_python(path, source)
        except InputError as error:
            problems.append(error)
    if problems:
        raise problems[0]
    raise InputError(f"{path} has no Python code block. Put the script between ```python and ```")
