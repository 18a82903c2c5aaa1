"""Reduces the founding models on TVM, from PyTorch and as ONNX, and tries each repro on its own."""

from __future__ import annotations

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch

from corpus import intake
from corpus.program import codec
from corpus.regression import CASES
from fuzz.targets import onnx_export
from fuzz.targets.target import Job

# The case, and the exporter that makes ONNX of it first, if any.
RUNS = {
    "dlrm": ("dlrm_pair_interaction", ""),
    "dlrm-onnx": ("dlrm_pair_interaction", "torchscript"),
    "bert-autocast": ("bert_autocast_dynamic_batch", ""),
    "bert": ("bert_dynamic_sequence", ""),
    "bert-onnx": ("bert_dynamic_sequence", "torchscript"),
    "bert-onnx-dynamo": ("bert_dynamic_sequence", "dynamo"),
}
WITHOUT = """import runpy, sys
sys.modules.update(dict.fromkeys(["fuzz", "corpus", "reducer", "compiler", *sys.argv[2:]]))
runpy.run_path(sys.argv[1], run_name="__main__")"""


def exported(name: str, exporter: str) -> onnx.ModelProto:
    case = intake.read(CASES / "founding" / f"{name}.py").case
    with torch.no_grad():
        return onnx_export.to_onnx(Job(case, {"exporter": exporter}, lambda stage: None))[0]


def reduce(name: str, exporter: str, folder: Path) -> None:
    source, repro = CASES / "founding" / f"{name}.py", folder / "repro.py"
    if exporter:
        onnx.save(exported(name, exporter), source := folder / "model.onnx")
    command = [sys.executable, "-m", "fuzz", "reduce", source, "-t", "tvm", "-o", repro, "--json"]
    started = time.monotonic()
    done = subprocess.run(
        [*command, "--jobs", "1", "--out", folder], stdout=subprocess.PIPE, check=True
    )
    seconds, result = time.monotonic() - started, json.loads(done.stdout)
    absent = "torch" if exporter else "transformers"
    alone = subprocess.run([sys.executable, "-c", WITHOUT, repro, absent], capture_output=True)
    fails = alone.returncode and (
        result["detail"][:40].encode() in alone.stderr or result["verdict"] == "mismatch"
    )
    print(
        f"{name} {exporter}: {result['ops_before']} -> {result['ops_after']} ops, "
        f"{result['elements']} elements, {len(repro.read_text().splitlines())} lines, "
        f"{result['checks']} checks, {seconds:.0f} s; "
        f"without {absent} it {'fails alike' if fails else 'DOES NOT FAIL'}: {result['title']}",
        flush=True,
    )


def planted_slice(folder: Path) -> None:
    """BERT with a slice to the largest int64 on its mask, and an importer that cuts it to int32."""
    from compiler.frontend.onnx import shapes  # noqa: F401  (importing it fills the table)
    from compiler.frontend.onnx.node import RULES
    from compiler.ir.dtypes import I32, I64
    from fuzz.oracle.executor import Executor
    from fuzz.tasks import reduce as task
    from fuzz.tasks.requests import File, Reduce

    model = exported("bert_dynamic_sequence", "dynamo")
    graph, limits = model.graph, {"from": 0, "to": 2**63 - 1, "along": 1}
    mask = graph.input[1].name
    for node in graph.node:
        node.input[:] = ["whole_mask" if each == mask else each for each in node.input]
    graph.node.insert(0, onnx.helper.make_node("Slice", [mask, *limits], ["whole_mask"]))
    graph.initializer.extend(
        onnx.helper.make_tensor(name, onnx.TensorProto.INT64, [1], [value])
        for name, value in limits.items()
    )
    onnx.save(model, path := folder / "model.onnx")
    right = RULES["Slice"]
    RULES["Slice"] = lambda node, x, starts, ends, *rest: right(
        node, x, starts, ends.to(I32).to(I64), *rest
    )
    executor = Executor(lambda: None)
    request = Reduce("llvm", executor.limits, "small.onnx", File(str(path)))
    found = task.run(request, executor, SimpleNamespace(send=id)).conclusion
    executor.reset()
    left = [call.operator for call in codec.loads(found.program).calls]
    print(f"planted int32 slice in BERT: {len(graph.node)} nodes -> {left}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = [*RUNS, "planted"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts[:3])
    chosen = parser.parse_args().only
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in chosen:
            if part == "planted":
                planted_slice(Path(scratch))
            else:
                reduce(*RUNS[part], Path(scratch))
