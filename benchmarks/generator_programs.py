"""The generator's speed, what its files cover, and how they fare in `torch.export`."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count, islice
from pathlib import Path

import torch

from corpus.aten.capture import quiet
from corpus.case import load_case
from corpus.printer import to_case
from corpus.program.eager import evaluate, tensors_in
from fuzz.generator import Settings
from fuzz.generator.stream import Stream
from fuzz.generator.table import operator_name


def speed(programs: int, seed: int) -> None:
    stream = Stream(Settings(min_ops=10, max_ops=10))
    started, kept = time.process_time(), []
    for index in range(programs):
        kept.append(stream.program(seed, index))
        for binding in range(kept[-1].bindings):
            evaluate(kept[-1], binding)
    generated = time.process_time()
    for program in kept:
        to_case(program)
    each = (time.process_time() - generated) / programs
    print(f"{programs / (generated - started):.0f} ten-op programs made and run per CPU-second")
    print(f"to_case: {each * 1e3:.2f} ms each, Python's compile included")


def files(programs: int, seed: int) -> None:
    ran = nonfinite = 0
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--count", str(programs), "--seed", str(seed), "--out", folder]
        subprocess.run([sys.executable, "-m", "fuzz", "gen", *flags], check=True)
        paths = sorted(Path(folder).glob("*.py"))
        for path in paths:
            try:
                case = load_case(path)
                with torch.no_grad():
                    results = [case.module(*case.inputs(at)) for at in range(len(case.bindings))]
            except Exception as error:
                print(f"  {path.name}: {error}")
                continue
            ran += 1
            nonfinite += not all(each.isfinite().all() for each in tensors_in(results))
    stream = Stream()  # the same programs as in the files
    seen = {operator_name(c.op) for at in range(programs) for c in stream.program(seed, at).ops}
    print(f"{len(paths)} files cover {len(seen)} operators")
    print(f"{ran / len(paths):.1%} run in eager; {nonfinite / len(paths):.1%} return NaN or inf")


def export(programs: int, seed: int) -> None:
    stream, fates = Stream(), Counter[str]()
    dynamic = (each for at in count() if (each := stream.program(seed, at)).is_dynamic)
    for program in islice(dynamic, programs):
        case, fate = to_case(program), "refused"
        try:
            with torch.no_grad(), quiet():
                shapes = case.dynamic_shapes
                exported = torch.export.export(case.module, case.inputs(), dynamic_shapes=shapes)
                fate = "lose the second binding"
                exported.module()(*case.inputs(1))
            fate = "keep both bindings"
        except Exception:
            pass  # `fate` says how far it came
        fates[fate] += 1
    print(f"torch.export on {programs} dynamic programs: {dict(fates)}")


if __name__ == "__main__":
    parts = {"speed": (speed, 1000), "files": (files, 1000), "export": (export, 50)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=2423)
    parser.add_argument("--count", type=int, help="programs, in place of each part's own number")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name, (measure, programs) in parts.items():
        if name in arguments.only:
            measure(arguments.count or programs, arguments.seed)
