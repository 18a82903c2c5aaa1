"""Builds for another machine and runs on its RPC server, for `tvm,triple=...,rpc=HOST:PORT`."""

from __future__ import annotations

import gc
import json
import queue
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from corpus.errors import InputError, summary
from corpus.quoting import string
from fuzz.targets.target import Option, Options, Recipe, Subject

OPTIONS = {
    "rpc": Option("HOST:PORT of an RPC server to run on", places=True),
    "triple": Option("the server's system, such as aarch64-linux-gnu", places=True),
    "cpu": Option("its processor, such as cortex-a76", places=True),
    "cc": Option("the C++ compiler that links for it; by default TRIPLE-g++", places=True),
}
_TRIES = 3
_PAUSE_SECONDS = 0.5
_SEAT_SECONDS = 25.0  # under the time limit of a check, so that waiting is no finding
_DROP = re.compile(r"[Ss]ocket|[Cc]onnection|Broken pipe|[Cc]hannel|RPCCode|code == RPC|[Ss]ession")
# How glibc and Android refuse a library for another processor. A missing symbol is TVM's fault.
_FOREIGN = re.compile(r"model\.so: cannot open shared object|wrong ELF class|e_machine|is for EM_")


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise InputError(f"tvm cannot take rpc={text}. Write rpc=HOST:PORT")
    return host, int(port)


def _linker(options: Options) -> str | None:
    triple = options.get("triple")
    return options.get("cc") or (f"{triple}-g++" if triple else None)


def vet(options: Options) -> None:
    if options.get("rpc"):
        address(options["rpc"])
    elif named := [key for key in OPTIONS if options.get(key)]:
        raise InputError(f"tvm's {named[0]}= is for another machine. Name that: add rpc=HOST:PORT")
    if (linker := _linker(options)) and not shutil.which(linker):
        raise InputError(
            f"cannot find the cross compiler {linker}. Install it (Debian's for AArch64 is "
            "g++-aarch64-linux-gnu), or name another with cc="
        )


def blame(options: Options) -> str:
    """For a failure that needs the server, if there is one."""
    if triple := options.get("triple"):
        return f"TVM's code or its runtime on {triple}"
    return "TVM's RPC, or its runtime on the server" if options.get("rpc") else ""


def building(options: Options) -> list[str]:
    """From `mod` to `built`."""
    machine = {f"m{key}": options[key] for key in ("triple", "cpu") if options.get(key)}
    if not machine:
        return ['built = tvm.compile(mod, target="llvm")']
    target = f"target = tvm.target.Target({json.dumps({'kind': 'llvm', **machine})})"
    return [target, "built = tvm.compile(mod, target=target)"]


def remote_function(
    executable: Any, server: str, session: Callable[[Any, Any], list[Any]], **linking: str
) -> Callable[..., list[Any]]:
    """Takes and gives NumPy arrays. Each call is one session, as a server has one seat."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as folder:
        executable.export_library(str(path := Path(folder, "model.so")), **linking)
        library = bytearray(path.read_bytes())

    def attempt(arrays: tuple[Any, ...]) -> list[Any]:
        (remote := _connect(server)).upload(library, "model.so")
        return session(remote, arrays)

    def run(*arrays: Any) -> list[Any]:
        for _ in range(_TRIES):
            try:
                return attempt(arrays)
            except InputError:
                raise
            except Exception as error:
                if _FOREIGN.search(str(error)):
                    raise InputError(
                        f"the RPC server at {server} has another processor than the code was built "
                        "for. Name its system with triple=, such as aarch64-linux-gnu"
                    ) from None
                if not _DROP.search(str(error)):
                    raise
            finally:
                gc.collect()  # the session ends with its last object
        raise ConnectionError(f"the connection to the RPC server dropped {_TRIES} times running")

    return run


def _connect(server: str) -> Any:
    from tvm import rpc

    for attempt in range(2 * _TRIES):
        try:
            return _in_time(partial(rpc.connect, *address(server)))
        except InputError:
            raise
        except queue.Empty:
            raise InputError(
                f"the TVM RPC server at {server} gave no answer in {_SEAT_SECONDS:.0f} s. It stops "
                "serving once a session has died: restart it"
            ) from None
        except Exception as error:
            problem = summary(error)
            time.sleep(_PAUSE_SECONDS * attempt)
    raise InputError(
        f"cannot reach a TVM RPC server at {server} ({problem}). Start one there with "
        "`python -m tvm.exec.rpc_server`"
    )


def _in_time(connect: Callable[[], Any]) -> Any:
    """TVM's client waits for ever on a server that accepts connections and serves none."""
    results: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            results.put(connect())
        except Exception as error:
            results.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    if isinstance(result := results.get(timeout=_SEAT_SECONDS), Exception):
        raise result
    return result


_SESSION = [
    'vm = relax.VirtualMachine(remote.load_module("model.so"), remote.cpu())',
    'vm.set_input("main", *[tvm.runtime.tensor(a, remote.cpu()) for a in arrays])',
    'vm.invoke_stateful("main")',
    'out = vm.get_outputs("main")',
    "outs = out if isinstance(out, tuple) else [out]",
    "return [t.numpy() for t in outs]",
]
_ONLY_TENSORS = (
    'if not all(hasattr(t, "numpy") for t in outs):',
    '    raise NotImplementedError("an output that is a shape, which RPC cannot bring back")',
)


def recipe(options: Options, subject: Subject) -> Recipe:
    """From `built` on to `run`. A worker tries a dropped connection again."""
    server, linker = options["rpc"], _linker(options)
    linking = f", cc={string(linker)}" if linker else ""
    session = [*_SESSION[:-1], *_ONLY_TENSORS * (not subject.printed), _SESSION[-1]]
    lines = ["", "def session(remote, arrays):", *(f"    {line}" for line in session), ""]
    if not subject.printed:
        imports = [f"from {__name__} import remote_function"]
        lines.append(f"run = remote_function(built, {server!r}, session{linking})")
        return Recipe(imports, lines)
    lines += [
        f'built.export_library(library := tempfile.mkdtemp() + "/model.so"{linking})',
        f"remote = rpc.connect{address(server)!r}",
        "remote.upload(library)",
        "",
        "def run(*arrays):",
        "    try:",
        "        return session(remote, arrays)",
        "    except Exception as error:",
        '        raise ConnectionError("the remote run failed") from error',
    ]
    return Recipe(["import tempfile", "from tvm import rpc"], lines)
