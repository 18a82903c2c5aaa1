"""Runs a command beside an AArch64 RPC server. `{target}` in it stands for TVM on that server."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "build" / "aarch64"  # what `unpack.sh` has filled
TRIPLE = "aarch64-linux-gnu"


@contextmanager
def emulated(preload: Path | None = None) -> Iterator[str]:
    """Gives the target. `preload` is an AArch64 library whose functions the server is to prefer."""
    if not (FOLDER / "ready").exists():
        sys.exit("error: the AArch64 system is not unpacked. Run `make build/aarch64/ready`")
    with tempfile.TemporaryDirectory(prefix="opsift-") as scratch:
        variables = {
            "PYTHONPATH": FOLDER / "packages",
            "TMPDIR": scratch,
            "TVM_USE_RUNTIME_LIB": 1,  # the compiler takes most of a minute to load
            **dict.fromkeys(("TVM_NUM_THREADS", "OPENBLAS_NUM_THREADS"), 1),
        }
        # The default processor signs its pointers, which is very slow to emulate.
        command = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", FOLDER / "root"]
        command += ["-E", f"LD_PRELOAD={preload}"] * bool(preload)
        command += [FOLDER / "root/usr/bin/python3", Path(__file__).with_name("server.py")]
        environment = {"PATH": os.environ["PATH"]} | {k: str(v) for k, v in variables.items()}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
        ) as server:
            try:
                if not (port := server.stdout.readline().strip()):
                    sys.exit(f"error: the server did not start. Remove {FOLDER} and try again")
                yield f"tvm,triple={TRIPLE},cc={TRIPLE}-g++,rpc=127.0.0.1:{port}"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    words = parser.parse_args().command or parser.error("give a command")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    signal.signal(signal.SIGINT, lambda *_: None)  # the command gets it too, and ends by itself
    with emulated() as target:
        sys.exit(subprocess.call([word.replace("{target}", target) for word in words]))
