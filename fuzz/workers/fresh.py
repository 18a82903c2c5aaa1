"""Runs a script in a fresh process, without paying for the import of torch each time.

The process is a fork of a plain interpreter that has imported the compiler and done nothing else:
it holds none of the fuzzer's code, settings or earlier compiles. Starting Python anew would take
more time than all the rest of a finding.
"""

from __future__ import annotations

import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from fuzz.host import gpus
from fuzz.workers import family
from fuzz.workers.commands import start_process

_INTERPRETER = """
import ctypes, importlib, os, sys, tempfile, traceback, types
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
sys.modules["openvino_telemetry"] = None  # or to import OpenVINO would send telemetry
def load(names):
    for name in names:
        try:
            importlib.import_module(name)
        except Exception:
            pass
load(sys.argv[1:])
lazy = tempfile.TemporaryFile("w+")  # what the last script imported of the same packages
while folder := sys.stdin.readline()[:-1]:
    if pid := os.fork():
        print(pid, file=answers)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=answers)
        lazy.seek(0)
        load(lazy.read().split())
        continue
    status = 1
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(1, 9)
        os.chdir(folder)
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(".opsift-output", os.O_WRONLY | os.O_APPEND), 2)
        os.dup2(2, 1)
        script = sys.modules["__main__"] = types.ModuleType("__main__")
        sys.argv = [script.__dict__.setdefault("__file__", "repro.py")]
        sys.path.insert(0, folder)
        exec(compile(open("repro.py", "rb").read(), "repro.py", "exec"), script.__dict__)
        status = 0
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
        print(error.code, file=sys.stderr)
    except BaseException as error:
        traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))
    try:
        lazy.seek(0)
        names = [n for n in sys.modules if n.startswith(("torch.", "onnxscript", "sympy."))]
        print(*names, file=lazy, flush=True)
        lazy.truncate()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
"""
_interpreters: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}


def run_repro(
    folder: Path, imports: tuple[str, ...], seconds: float, heartbeat: Callable[[], None]
) -> tuple[int, str]:
    """The exit status of `repro.py` in that folder, and both ends of what it printed."""
    is_alone = gpus.is_gpus_worker()  # an import may use CUDA, and a later fork then cannot
    imports = () if is_alone else ("torch", *imports)
    process = _interpreters.get(imports)
    if process is None or process.poll() is not None:
        command = [sys.executable, "-B", "-P", "-c", _INTERPRETER, *imports]
        process = start_process(command, subprocess.DEVNULL, piped=True, forks=not is_alone)
        _interpreters[imports] = process
    assert process.stdin is not None and process.stdout is not None
    with (folder / ".opsift-output").open("a+b") as output:
        os.write(process.stdin.fileno(), os.fsencode(folder) + b"\n")
        deadline, said = time.monotonic() + seconds, b""
        try:
            while said.count(b"\n") < 2 and time.monotonic() < deadline:
                heartbeat()
                family.cap(output)
                if select.select([process.stdout], [], [], 0.1)[0]:
                    if not (more := os.read(process.stdout.fileno(), 64)):
                        break
                    said += more
        finally:
            numbers = [int(each) for each in said.split()]
            if len(numbers) < 2 or is_alone:
                family.kill(psutil.Process(process.pid))
                process.wait()
            family.end_orphans()  # whatever it has left running
        if len(numbers) < 2:
            return 0, "the repro did not end"
        return numbers[1], family.both_ends(output)
