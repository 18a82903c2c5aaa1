"""Models for each CPU-second of a campaign, as a multiple of an older checkout's."""

from __future__ import annotations

import argparse
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from measures import campaign

HERE = Path(__file__).resolve().parent
IDLE = HERE / "passes/idle.py"
PAIRS = [("onnxruntime", "onnxruntime"), (f"onnx:{IDLE}:wrapped", f"rewrite:{IDLE}:nothing")]


def rate(checkout: Path, target: str, flags: list[str]) -> float:
    os.environ["PYTHONPATH"] = str(checkout)
    with tempfile.TemporaryDirectory() as out, chdir(checkout):
        ran = campaign(Path(out), "--target", target, "--language", "onnx", "--no-compare", *flags)
    print(f"{checkout.name} {target}: {ran.verdicts}, {len(ran.findings)} findings", flush=True)
    return ran.cases / ran.cpu_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="the folder of that checkout")
    given, flags = parser.parse_known_args()
    for old, new in PAIRS:
        before, now = rate(given.older.resolve(), old, flags), rate(HERE.parent, new, flags)
        print(f"{new}: {now:.1f} against {before:.1f}, which is {now / before:.2f} times")
