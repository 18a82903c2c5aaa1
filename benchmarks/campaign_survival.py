"""Kills a campaign at random moments and checks its store. `--minutes` also watches memory."""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from fuzz.findings.store import Store

FAULTY = f"{Path(__file__).parent}/yardstick/faulty.py:target"
RUN = [sys.executable, "-m", "fuzz", "run", "--no-compare"]


def kills(count: int, seed: int) -> None:
    draw, flags = random.Random(seed), ["--jobs", "1", "--seed", str(seed)]
    shown: set[str] = set()
    lost = orphans = 0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(count):
            campaign = psutil.Popen(
                [*RUN, "--target", FAULTY, *flags, "--out", folder],
                stdout=subprocess.PIPE,
                text=True,
            )
            assert campaign.stdout is not None
            # Half of the kills follow a finding closely, which is when the store is busiest.
            lines = campaign.stdout if draw.random() < 0.5 else ()
            text = next((line for line in lines if line.startswith("found")), "")
            time.sleep(draw.uniform(0, 1) if text else draw.uniform(1, 10))
            family = campaign.children(recursive=True)
            campaign.kill()
            shown |= set(re.findall(r"^found (\w+)", text + campaign.stdout.read(), re.MULTILINE))
            campaign.communicate()
            alive = psutil.wait_procs(family, timeout=10)[1]
            orphans += sum(each.status() != psutil.STATUS_ZOMBIE for each in alive)
            store = Store(Path(folder), create=True)
            lost += len(shown - {each.id for each in store.findings() if store.repro(each)})
            store.close()
    print(
        f"{count} kills: {len(shown)} findings shown, {lost} lost, {orphans} processes left behind"
    )


def memory(minutes: int) -> None:
    """Proportional set size of all the campaign's processes, as a mean over two minutes."""
    flags = ["--target", "inductor", "--jobs", "1"]
    with tempfile.TemporaryDirectory() as folder:
        campaign = psutil.Popen(
            [*RUN, *flags, "--time", f"{minutes}m", "--out", folder], stdout=subprocess.DEVNULL
        )
        samples = []
        for _ in range(2 * minutes - 1):
            time.sleep(30)
            samples.append(sum(map(_size, (campaign, *campaign.children(recursive=True)))))
        campaign.wait()
    early, late = sum(samples[18:22]) >> 22, sum(samples[-4:]) >> 22
    print(f"memory: {early} MiB at ten minutes, {late} MiB at the end; {late / early:.2f}x")


def _size(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:
        return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=8)
    parser.add_argument("--seed", type=int, default=2406)
    parser.add_argument("--minutes", type=int, default=0, help="to watch memory for: 12 or more")
    arguments = parser.parse_args()
    if 0 < arguments.minutes < 12:
        parser.error("--minutes must be at least 12: memory is compared with that at ten minutes")
    kills(arguments.kills, arguments.seed)
    if arguments.minutes:
        memory(arguments.minutes)
