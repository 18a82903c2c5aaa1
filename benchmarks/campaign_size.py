"""How much slower a campaign is once its folder holds many findings."""

from __future__ import annotations

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from measures import campaign

from fuzz.findings.store import Store
from fuzz.generator.table import TABLE

TARGET = f"{Path(__file__).resolve().parent}/yardstick/faulty.py:target,only=diagonal_ignored"
FLAGS = "--target", TARGET, "--jobs", 1, "--no-compare"


def fill(folder: Path, count: int) -> None:
    """With copies of one real finding, each with a trigger of its own that no program holds."""
    found = campaign(folder, *FLAGS, "--ops", "tril", "--cases", 30, "--seed", 1).findings[0]
    store, operators = Store(folder), sorted(TABLE)
    files = {path.name: path.read_bytes() for path in store.file(found, "").glob("*.*")}
    with store.transaction():
        for at in range(count - 1):
            trigger = ((operators[at % len(operators)], (f"trait {at}",)),)
            details = replace(found.details, triggers=(trigger,), more_repros=())
            details = replace(details, signatures=(found.signature,))
            store.save(replace(found, id=f"{at:08x}", key=str(at), details=details), files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", default="40s")
    parser.add_argument("--seed", type=int, default=3020)
    arguments, rates = parser.parse_args(), []
    for count in (1, 2000):
        with tempfile.TemporaryDirectory() as scratch:
            fill(Path(scratch), count)
            started = time.monotonic()
            ran = campaign(
                Path(scratch), *FLAGS, "--time", arguments.time, "--seed", arguments.seed
            )
            rates.append(ran.cases / (seconds := time.monotonic() - started))
            print(f"{count} findings: {ran.cases} programs in {seconds:.0f} s")
    print(f"{rates[0] / rates[1]:.2f} times slower")
