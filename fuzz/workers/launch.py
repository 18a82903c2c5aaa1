"""Starts a worker under this interpreter or another, which need not have opsift installed."""

from __future__ import annotations

import base64
import io
import os
import shlex
import subprocess
import sys
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from corpus.errors import InputError
from fuzz.host.namespaces import PACKAGES, ROOT
from fuzz.workers import wire

_SHIPPED = ("attr", "attrs", "cattrs")  # the protocol needs them, and they are plain Python
# Libraries that an environment made for a compiler often lacks. On this machine it borrows ours,
# if it can load their compiled parts, which may be built for our version of Python alone.
_LENT = ("psutil", "safetensors", "libcst")

# The parent's death ends the worker, and its sandboxes die with it.
_SERVE = """
import ctypes, importlib.machinery, importlib.util, os, signal, sys
ctypes.CDLL(None).prctl(1, int(signal.SIGTERM))
spec = importlib.machinery.PathFinder.find_spec("fuzz", [root])
sys.modules["fuzz"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["fuzz"])
from fuzz.host.namespaces import OURS
OURS.enter()
from fuzz.tasks.worker import main
main()
"""
_UNPACK = """
import base64, importlib.machinery, io, os, shutil, sys, tempfile, traceback, zipfile
folder = tempfile.mkdtemp(prefix="opsift-")
class Lender:
    def find_spec(name, path=None, target=None):
        place, suffixes = {lent!r}.get(name, (None, ()))
        if place and set(suffixes) <= set(importlib.machinery.EXTENSION_SUFFIXES):
            return importlib.machinery.PathFinder.find_spec(name, [place])
try:
    zipfile.ZipFile(io.BytesIO(base64.b85decode({archive!r}))).extractall(folder)
    sys.path.insert(0, folder)
    sys.meta_path.append(Lender)
    exec({serve!r}, dict(root=folder))
except BaseException:
    traceback.print_exc()
finally:
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
"""


def own_python() -> str | None:
    """For a worker's own worker. One that was sent opsift's source must send it on."""
    return sys.executable if (ROOT / _SHIPPED[0]).is_dir() else None


def launch(
    python: str | None,
    log: IO[bytes],
    environment: Mapping[str, str],
    first: Callable[[], None] | None,
) -> subprocess.Popen[bytes]:
    """`-P` keeps the current folder, with whatever `fuzz/` or `compiler/` it has, off the path."""
    if python is None:
        command = [sys.executable, "-P", "-c", f"root = {str(ROOT)!r}{_SERVE}os._exit(0)"]
    else:
        # The code goes through standard input, so nothing needs quoting for ssh's remote shell.
        python = os.path.expanduser(python)  # a later word's `~` may be another machine's
        words = [python] if Path(python).is_file() else shlex.split(python)
        command = [*words, "-P", "-m", "code", "-q"]
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            process_group=0,
            preexec_fn=first,
            env={**os.environ, **environment},
        )
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}. Check --python") from None
    return process


def greet(process: subprocess.Popen[bytes], python: str | None) -> bool:
    """Hand another interpreter our code, and wait for the worker to answer."""
    assert process.stdin is not None and process.stdout is not None
    if python is not None:
        try:
            process.stdin.write(f"exec({_bootstrap()!r}, {{}})\n".encode())
            process.stdin.flush()
        except BrokenPipeError:
            return False
    return any(line.endswith(wire.READY) for line in iter(process.stdout.readline, b""))


@cache
def _bootstrap() -> str:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        shipped = [Path(str(import_module(name).__file__)).parent for name in _SHIPPED]
        for folder in (*(ROOT / name for name in PACKAGES), *shipped):
            for path in folder.rglob("*.py"):
                packed.write(path, path.relative_to(folder.parent))
    found = [Path(spec.origin).parent for spec in map(find_spec, _LENT) if spec and spec.origin]
    lent = {
        folder.name: (str(folder.parent), ["".join(each.suffixes) for each in folder.rglob("*.so")])
        for folder in found
    }
    return _UNPACK.format(lent=lent, archive=base64.b85encode(archive.getvalue()), serve=_SERVE)
