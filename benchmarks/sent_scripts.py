"""Reduces a sample of the failing sent scripts, each buried in 100 lines of unrelated work."""

from __future__ import annotations

import argparse
import ast
import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measures import spread

from corpus.regression import CASES

IMPORTS = "import collections\nimport json\n\nimport torch\nimport torch.nn.functional as F\n"
# Each is whole by itself. N stands for a number that keeps its names apart.
WORK = [
    """
def schedule_N(step, warm=K):
    # A linear warm-up, and then a decay.
    if step < warm:
        return step / warm
    return (warm / step) ** 0.5


rates_N = [schedule_N(step) for step in range(1, 9)]
assert max(rates_N) <= 1
""",
    """
class Block_N(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up = torch.nn.Linear(width, 2 * width)
        self.down = torch.nn.Linear(2 * width, width)

    def forward(self, h):
        return h + self.down(F.gelu(self.up(h)))


block_N = Block_N(K)
print("block", block_N(torch.randn(2, K)).shape)
""",
    """
counts_N = collections.Counter("the quick brown fox".split() * K)
for word_N in sorted(counts_N):
    counts_N[word_N] += len(word_N)
print(json.dumps(counts_N))
""",
    """
weights_N = torch.zeros(K, requires_grad=True)
optimiser_N = torch.optim.SGD([weights_N], lr=0.1)
for _ in range(3):
    optimiser_N.zero_grad()
    (weights_N - 1).square().sum().backward()
    optimiser_N.step()
""",
    """
def standardise_N(rows):
    centred = rows - rows.mean(0)
    return centred / (centred.std(0) + K)


rows_N = torch.randn(6, K)
fast_N = torch.compile(standardise_N, backend="aot_eager")
torch.testing.assert_close(fast_N(rows_N), standardise_N(rows_N))
""",
]


def buried(text: str, seed: int, lines: int = 100) -> str:
    """With unrelated work between its top-level statements, and after them."""
    draw, own = random.Random(seed), text.splitlines(keepends=True)
    ends = [each.end_lineno or 0 for each in ast.parse(text).body]
    added: dict[int, str] = {ends[0]: IMPORTS}
    while sum(each.count("\n") for each in added.values()) < lines:
        work = draw.choice(WORK).replace("_N", f"_{draw.randrange(10**4)}")
        at = draw.choice(ends)
        added[at] = added.get(at, "") + work.replace("K", str(draw.randint(2, 9)))
    return "".join(line + added.get(at, "") for at, line in enumerate(own, 1))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(path: Path, seed: int, folder: Path) -> tuple[int, int, float] | None:
    """The repro's lines, the checks and the CPU-seconds, if it gives a repro that fails."""
    (folder / path.name).write_text(buried(text := path.read_text(), seed))
    command = [sys.executable, "-m", "fuzz", "reduce", path.name, "--jobs", "1", "--json"]
    started = cpu_seconds()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = cpu_seconds() - started
    if done.returncode:
        print(f"{path.stem:44} not reduced: {done.stderr[-300:]}", flush=True)
        return None
    result = json.loads(done.stdout)
    alone = subprocess.run([sys.executable, result["repro"]], cwd=folder, capture_output=True)
    lines = len((folder / result["repro"]).read_text().splitlines())
    print(
        f"{path.stem:44}{len(text.splitlines()):5}{lines:7}{result['checks']:8}{seconds:7.0f}"
        f"{'yes' if alone.returncode else 'NO':>7}  {result['where']}",
        flush=True,
    )
    return (lines, result["checks"], seconds) if alone.returncode else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2470)
    parser.add_argument("--count", type=int, default=3, help="scripts to draw; 0 takes all")
    parser.add_argument("--only", default="*", help="a pattern for the scripts' names")
    parser.add_argument("--keep", type=Path, help="a folder for the scripts and their repros")
    arguments = parser.parse_args()
    print(f"{'script':44}{'own':>5}{'after':>7}{'checks':>8}{'CPU-s':>7}{'fails':>7}  where")
    scripts = sorted(CASES.glob(f"sent/failing/{arguments.only}.py"))
    if 0 < arguments.count < len(scripts):
        scripts = sorted(random.Random(arguments.seed).sample(scripts, arguments.count))
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        rows = [measure(each, arguments.seed + at, folder) for at, each in enumerate(scripts)]
    reduced = [row for row in rows if row]
    print(f"{len(reduced)} of {len(scripts)} reduce to a repro that fails alone")
    for at, title in enumerate(("lines", "checks", "CPU-seconds")):
        print(f"{title} (min / median / max): {spread(row[at] for row in reduced)}")
