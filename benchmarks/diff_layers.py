"""Plants one wrong layer in BERT-base, and times `fuzz diff` and `fuzz reduce` on it."""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measures import FUZZ

YARDSTICK = Path(__file__).resolve().parent / "yardstick"
LINEARS = "attention.self.value attention.output.dense intermediate.dense output.dense"
# ONNX Runtime has no matrix product in bfloat16.
RUNS = {
    "torch-float32": "{}:module,base=llvm",
    "torch-bfloat16": "{}:module,base=llvm",
    "onnx-float32": "onnx:{}:model,base=onnxruntime",
    "onnx-bfloat16": "onnx:{}:model,base=llvm",
    "inductor-float32": "{}:module,base=inductor",
}
EXPORT = """
import sys, onnx, torch, bert_base
model, inputs = bert_base.Model().eval(), tuple(bert_base.get_inputs())
proto = torch.onnx.export(model, inputs, verbose=False).model_proto
held = {t.name for t in proto.graph.initializer if len(t.dims) == 2
        and onnx.numpy_helper.to_array(t)[0, 0] == 0.40625}
onnx.save(proto, sys.argv[1])
print(*(node.name for node in proto.graph.node if held.intersection(node.input)))
"""


def timed(folder: Path, *arguments: object) -> tuple[dict[str, Any], float]:
    started, command = time.monotonic(), [*FUZZ, *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return json.loads(done.stdout or "{}") or {"error": done.stderr}, time.monotonic() - started


def measure(name: str, seed: int, parts: list[str], folder: Path) -> None:
    draw, (kind, precision) = random.Random(f"{seed} {name}"), name.split("-")
    layer = f"bert.encoder.layer.{draw.randrange(12)}.{draw.choice(LINEARS.split())}"
    fault, model = draw.choice(("scaled", "swapped", "short")), YARDSTICK / "bert_base.py"
    os.environ.update(PRECISION=precision, MARKED=layer)
    if kind == "onnx":
        command = [sys.executable, "-B", "-c", EXPORT, str(model := folder / "bert.onnx")]
        said = subprocess.run(command, cwd=YARDSTICK, capture_output=True, text=True, check=True)
        layer = said.stdout.split()[-1]
    right = RUNS[name].format(YARDSTICK / "wrong_layer.py")
    print(f"{name}: {layer} is {fault}", flush=True)
    for part in parts:
        target = right if part == "right" else f"{right},fault={fault}"
        found, seconds = timed(
            folder, "reduce" if part == "reduce" else "diff", model, "-t", target
        )
        wrong = sum(
            each["verdict"] == "mismatch" for each in found.get("layers", ()) if part != "reduce"
        )
        told = f"{found.get('first')} is first, of {wrong} wrong"
        told = (
            f"{found.get('ops_after')} ops, in {found.get('layers')}" if part == "reduce" else told
        )
        print(f"  {part:7}{seconds:5.0f} s  {found.get('verdict') or found}: {told}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3101)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS)[:4])
    parser.add_argument("--parts", nargs="+", default=["diff", "reduce", "right"])
    given = parser.parse_args()
    for each in given.only:
        with tempfile.TemporaryDirectory() as scratch:
            measure(each, given.seed, given.parts, Path(scratch))
