"""How a campaign scales: two jobs against one, and how many workers one main process can feed."""

from __future__ import annotations

import argparse
import io
import queue
import tempfile
import time
from pathlib import Path

from measures import campaign

from fuzz import targets
from fuzz.campaign.loop import Campaign
from fuzz.campaign.plan import Plan
from fuzz.campaign.target_run import BATCH_SECONDS
from fuzz.findings.details import Details
from fuzz.findings.finding import Finding
from fuzz.findings.store import Store
from fuzz.generator.settings import Settings
from fuzz.oracle.verdict import WRONG_VALUES, Outcome
from fuzz.tasks.requests import Batch, Prepared, Tally
from fuzz.workers import wire
from fuzz.workers.pool import Event

WORKERS, FINDINGS, CELLS = 500, 100, 200


def cases_per_second(jobs: int, seconds: int, seed: int) -> float:
    """On `llvm`, over the later two thirds of a campaign, so that start-up does not count."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--time", f"{seconds}s", "--jobs", jobs, "--seed", seed, "--no-compare"]
        ran = campaign(Path(folder), "--target", "llvm", "--min-ops", 10, "--max-ops", 10, *flags)
        print(f"--jobs {jobs}: {len(ran.findings)} findings in {ran.cases} cases", flush=True)
        points = [
            each
            for each in Store(Path(folder)).state("timeline")
            if seconds / 3 <= each[0] <= seconds
        ]
    return (points[-1][1] - points[0][1]) / (points[-1][0] - points[0][0])


class InstantPool:
    """Answers at once, as a real batch would: through the wire format, with cells and hits."""

    def __init__(self) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.batches = 0
        counts = tuple((f"op{at}", "float32", 1, 0, 0) for at in range(CELLS))
        tally = Tally(
            1 << 60, BATCH_SECONDS, {"ok": 31, "mismatch": 1}, {"0/0": 1}, {"1/0": 2}, counts
        )
        self._answer = io.BytesIO()
        wire.send(self._answer, tally)

    def capacity(self) -> int:
        return WORKERS

    def submit(self, ticket: int, task: object) -> None:
        wire.send(io.BytesIO(), task)
        self.batches += isinstance(task, Batch)
        self._answer.seek(0)
        answer = wire.receive(self._answer) if isinstance(task, Batch) else Prepared("1")
        self.events.put(Event(ticket, answer))

    def close(self) -> None:
        pass


def workers_fed(cases: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        store, pool = Store(Path(folder), create=True), InstantPool()
        trigger = (("add", ("integer", "scalar")),)
        details = Details(Outcome("mismatch"), signatures=(WRONG_VALUES,), triggers=(trigger,))
        for at in range(FINDINGS):
            store.save(
                Finding(
                    str(at), "tvm", "tvm", str(at), WRONG_VALUES, "mismatch", "", details=details
                )
            )
        started = time.process_time()
        Campaign(Plan((targets.parse("tvm"),), Settings(), cases=cases), store, pool).run()
        return pool.batches / (time.process_time() - started) * BATCH_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="of each real campaign")
    parser.add_argument("--cases", type=int, default=150_000, help="for the stand-in workers")
    parser.add_argument("--seed", type=int, default=2405)
    given = parser.parse_args()
    fed = workers_fed(given.cases)
    print(f"one main process can feed {fed:.0f} workers that each take {BATCH_SECONDS} s a batch")
    if given.seconds:
        one, two = (cases_per_second(jobs, given.seconds, given.seed) for jobs in (1, 2))
        print(f"ten-op programs a second: {one:.1f} with one job, {two:.1f} with two")
        print(f"two jobs against one: {two / one:.2f}x")
