"""Measures the CPU time that the built-in compiler takes for generated ten-op programs."""

import argparse
import time
import warnings

import psutil
from measures import spread

import compiler
from corpus.aten.graph import graph_module
from corpus.printer import to_case
from corpus.printer.module import dynamic_shapes
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2407)
    parser.add_argument("--levels", type=int, nargs="+", default=[0, 1, 2, 3])
    options = parser.parse_args()
    stream = Stream(Settings(min_ops=10, max_ops=10))
    for level in options.levels:
        # Each level gets programs of its own, so that none profits from another's caches.
        first = level * options.programs
        programs = [stream.program(options.seed, first + at) for at in range(options.programs)]
        jobs = [(graph_module(p), to_case(p).inputs(), dynamic_shapes(p)) for p in programs]
        memory, times = psutil.Process().memory_info().rss, []
        for job in jobs:
            start = time.process_time()
            try:
                compiler.compile(*job, opt_level=level)
            except compiler.UnsupportedError:
                continue
            times.append((time.process_time() - start) * 1e3)
        kept = (psutil.Process().memory_info().rss - memory) / len(jobs) / 1024
        print(
            f"O{level}: {spread(times, 1)} ms (min / median / max) for {len(times)} programs, "
            f"and {kept:.0f} KiB each not given back"
        )


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
