"""How long `--aim` takes to find a fault planted in a scratch copy of a pass of Inductor's."""

from __future__ import annotations

import argparse
import ast
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measures import FUZZ, linked_torch

from fuzz.findings.store import Store

# The file and the function, a piece of its text, and what takes the place of that.
FAULTS = {
    "permute": (
        *("joint_graph", "pointless_permute_pair"),
        *("perm1[perm2[i]] != i", "perm1[i] != perm2[i]"),
    ),
    "convert": (
        *("joint_graph", "pointless_convert"),
        *("dtype1 in allowed and dtype2 in allowed", "dtype2 in allowed"),
    ),
    "softmax": ("joint_graph", "div_softmax_pattern", "/ (sign * other)", "/ other"),
    "cumsum": ("post_grad", "pointless_cumsum_replacement", "idx * fill_value", "idx"),
    "pad": ("post_grad", "constant_pad_nd", "all(p == 0 for p in padding)", "sum(padding) == 0"),
}


def plant(name: str, folder: Path) -> str:
    """Makes a copy of torch with one file changed. Gives what to aim at."""
    module, function, old, new = FAULTS[name]
    path = linked_torch(folder) / f"_inductor/fx_passes/{module}.py"
    lines = path.read_text().splitlines(keepends=True)
    (node,) = (n for n in ast.parse("".join(lines)).body if getattr(n, "name", "") == function)
    text = "".join(lines[node.lineno - 1 : node.end_lineno])
    assert text.count(old) == 1, f"{function} has changed"
    lines[node.lineno - 1 : node.end_lineno] = [text.replace(old, new)]
    path.unlink()
    path.write_text("".join(lines))
    return f"{path}:{node.lineno}-{node.end_lineno}"


def trial(name: str, flags: list[str]) -> str:
    """A finding counts if its repro passes on the installed torch."""
    with tempfile.TemporaryDirectory() as scratch:
        out, aim = Path(scratch, "out"), plant(name, Path(scratch))
        command = [*FUZZ, "run", "--target", "inductor", "--aim", aim, "--out", str(out), *flags]
        path = os.pathsep.join(filter(None, (scratch, os.environ.get("PYTHONPATH"))))
        environment, started = os.environ | {"PYTHONPATH": path}, time.monotonic()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as run:
            for line in run.stdout or ():
                print("   ", line, end="", file=sys.stderr)
                seconds, words = time.monotonic() - started, line.split()
                if words[:1] == ["found"]:
                    store = Store(out)
                    repro = [sys.executable, str(store.repro(store.find(words[1])))]
                    if subprocess.run(repro, capture_output=True, check=False).returncode == 0:
                        run.terminate()
                        run.communicate()
                        return f"found after {seconds:.0f} s"
    return "missed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--time", default="10m")
    parser.add_argument("--seed", default="2462")
    given, more = parser.parse_known_args()
    for each in given.faults:
        result = trial(each, ["--no-compare", "--time", given.time, "--seed", given.seed, *more])
        print(f"{each}: {result}", flush=True)
