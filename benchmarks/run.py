"""Runs the benchmarks, and keeps each one's output in build/bench/NAME.txt.

Those that measure time run alone. Those that only count then run two at a time.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = Path("build/bench")


@dataclass(frozen=True)
class Benchmark:
    command: str  # a script with no flag for a size or a seed: the docs quote its defaults
    minutes: float  # roughly, so that the longest of those that share the machine start first
    alone: bool = False
    keeps: bool = False  # its campaign, in build/bench/NAME/


BENCHMARKS = {
    "hunt": Benchmark("hunt.py", 20, alone=True, keeps=True),
    "first_finding": Benchmark("first_finding.py", 1.3, alone=True),
    "campaign_scaling": Benchmark("campaign_scaling.py", 1.3, alone=True),
    "campaign_size": Benchmark("campaign_size.py", 2, alone=True),
    "python_faults": Benchmark(
        "hunt.py dynamo:eager --language python --minutes 10 --seed 3201", 13, alone=True
    ),
    "diff_layers": Benchmark("diff_layers.py", 14, alone=True),
    "packing": Benchmark("packing.py", 1.8, alone=True),
    "compiler_models": Benchmark("compiler_models.py", 2.3, alone=True),
    "compiler_latency": Benchmark("compiler_latency.py", 0.3, alone=True),
    "generator_speed": Benchmark("generator_programs.py --only speed", 0.2, alone=True),
    "given": Benchmark("given.py", 0.2, alone=True),
    "sight": Benchmark("sight.py", 20),
    "python_alarms": Benchmark("python_programs.py alarms", 8),
    "python_coverage": Benchmark("python_programs.py coverage", 10),
    "oracle": Benchmark("oracle.py", 1.7),
    "scenarios": Benchmark("scenarios.py", 1.3),
    "planted_faults": Benchmark("planted_faults.py", 2.8),
    "planted_tangled": Benchmark("planted_faults.py --faults tangled", 1.3),
    "planted_onnx": Benchmark("planted_faults.py --faults onnx_faulty", 1.3),
    "planted_guarded": Benchmark("planted_faults.py --faults guarded", 1.2),
    "planted_training": Benchmark("planted_faults.py --faults training", 10),
    "planted_caches": Benchmark("planted_faults.py --faults caches", 10),
    "planted_lowering": Benchmark("planted_faults.py --faults onnx_lowering", 10),
    "planted_rare": Benchmark("planted_faults.py --faults rare", 10),
    "generator_programs": Benchmark("generator_programs.py --only files export", 0.8),
    "generator_faults": Benchmark("generator_faults.py", 1.9),
    "reducer_minifier": Benchmark("reducer_minifier.py", 1.5),
    "reducer_buried": Benchmark("reducer_buried.py", 3.8),
    "reducer_models": Benchmark("reducer_models.py", 2.2),
    "sent_scripts": Benchmark("sent_scripts.py", 2.2),
    "campaign_survival": Benchmark("campaign_survival.py", 0.9),
    # It compares CPU times, in turns on one thread, so a neighbour slows all contenders alike.
    "compiler_training": Benchmark("compiler_training.py", 2),
    "compiler_opinfo": Benchmark("compiler_opinfo.py", 1.5),
    "compiler_onnx_suite": Benchmark("compiler_onnx_suite.py", 0.7),
}


def run(name: str) -> bool:
    """Whether it succeeded."""
    benchmark, path = BENCHMARKS[name], ROOT / RESULTS / f"{name}.txt"
    words = f"benchmarks/{benchmark.command}".split()
    if benchmark.keeps:
        shutil.rmtree(ROOT / RESULTS / name, ignore_errors=True)
        words += ["--keep", str(RESULTS / name)]
    print(f"== {name} starts, and takes about {benchmark.minutes:g} min", flush=True)
    started = time.monotonic()
    with path.open("w", buffering=1) as file:
        print("$ python", *words, file=file)
        command = [sys.executable, "-u", *words]
        status = subprocess.run(command, cwd=ROOT, stdout=file, stderr=file).returncode
        ending = f"FAILED with status {status}" if status else "done"
        print(f"{ending} after {time.monotonic() - started:.0f} s", file=file)
    print(f"== {name}\n{path.read_text(errors='replace')}", flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Names: {', '.join(BENCHMARKS)}")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}. Choose from {', '.join(BENCHMARKS)}")
    (ROOT / RESULTS).mkdir(parents=True, exist_ok=True)
    chosen, started = [name for name in BENCHMARKS if name in names], time.monotonic()
    succeeded = {name: run(name) for name in chosen if BENCHMARKS[name].alone}
    rest = sorted((n for n in chosen if n not in succeeded), key=lambda n: -BENCHMARKS[n].minutes)
    with ThreadPoolExecutor(2) as pool:
        succeeded.update(zip(rest, pool.map(run, rest), strict=True))
    failed = [name for name in chosen if not succeeded[name]]
    print(f"Took {(time.monotonic() - started) / 60:.1f} min. The output is in {RESULTS}/.")
    if failed:
        print(f"Failed: {' '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
