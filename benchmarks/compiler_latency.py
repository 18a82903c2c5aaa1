"""Measures the CPU time that the built-in compiler takes for generated ten-op programs."""

import argparse
import contextlib
import time
import warnings

import psutil

import compiler
from corpus.aten.graph import graph_module
from corpus.printer import to_case
from corpus.printer.module import dynamic_shapes
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--levels", type=int, nargs="+", default=[0, 1, 2, 3])
    options = parser.parse_args()
    stream = Stream(Settings(min_ops=10, max_ops=10))
    for level in options.levels:
        # Each level gets programs of its own, so that none profits from another's caches.
        programs = [stream.program(level, index) for index in range(options.programs)]
        jobs = [(graph_module(p), to_case(p).inputs(), dynamic_shapes(p)) for p in programs]
        memory, start = psutil.Process().memory_info().rss, time.process_time()
        for job in jobs:
            with contextlib.suppress(compiler.UnsupportedError):
                compiler.compile(*job, opt_level=level)
        each = (time.process_time() - start) / len(jobs)
        kept = (psutil.Process().memory_info().rss - memory) / len(jobs)
        print(
            f"O{level}: {each * 1e3:5.1f} ms a program, and {kept / 1024:4.0f} KiB not given back"
        )


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
