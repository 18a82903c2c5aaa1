"""Runs what TVM built on an RPC server, for `tvm,rpc=HOST:PORT`."""

from __future__ import annotations

import gc
import queue
import re
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from corpus.errors import InputError, summary

_TRIES = 3
_PAUSE_SECONDS = 0.5
_SEAT_SECONDS = 25.0  # under the time limit of a check, so that waiting is no finding
_DROP = re.compile(r"[Ss]ocket|[Cc]onnection|Broken pipe|[Cc]hannel|RPCCode|code == RPC|[Ss]ession")


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise InputError(f"tvm cannot take rpc={text}. Write rpc=HOST:PORT")
    return host, int(port)


def remote_function(executable: Any, server: str) -> Callable[..., list[Any]]:
    """Takes and gives NumPy arrays. Each call is one session, as a server has one seat."""
    with tempfile.TemporaryDirectory(prefix="opsift-") as folder:
        executable.export_library(str(path := Path(folder, "model.so")))
        library = bytearray(path.read_bytes())

    def run(*arrays: Any) -> list[Any]:
        for _ in range(_TRIES):
            try:
                return _session(_connect(server), library, arrays)
            except InputError:
                raise
            except Exception as error:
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


def _session(remote: Any, library: bytearray, arrays: tuple[Any, ...]) -> list[Any]:
    import tvm
    from tvm import relax

    remote.upload(library, "model.so")
    machine = relax.VirtualMachine(remote.load_module("model.so"), remote.cpu())
    machine.set_input("main", *(tvm.runtime.tensor(each, remote.cpu()) for each in arrays))
    machine.invoke_stateful("main")
    outputs = machine.get_outputs("main")
    return [each.numpy() for each in (outputs if isinstance(outputs, tuple) else (outputs,))]


def script_lines(server: str, fed: str, outputs: str) -> list[str]:
    return [
        'library = tempfile.mkdtemp() + "/model.so"',
        'tvm.compile(mod, target="llvm").export_library(library)',
        f"remote = rpc.connect{address(server)!r}",
        "remote.upload(library)",
        'vm = relax.VirtualMachine(remote.load_module("model.so"), remote.cpu())',
        "",
        "def compiled(*inputs):",
        "    try:",
        f"        copies = [tvm.runtime.tensor(t.numpy(), remote.cpu()) for t in {fed}]",
        '        vm.set_input("main", *copies)',
        '        vm.invoke_stateful("main")',
        '        out = vm.get_outputs("main")',
        f"        return [torch.from_numpy(t.numpy()) for t in {outputs}]",
        "    except Exception as error:",
        '        raise ConnectionError("the remote run failed") from error',
    ]
