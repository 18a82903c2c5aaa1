"""False alarms and masking on the correct target, and lost float64 precision on the faulty one."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import torch

from corpus.printer import to_case
from corpus.program.eager import evaluate
from corpus.tensors import same
from fuzz import targets
from fuzz.generator.stream import Stream
from fuzz.oracle.envelope import Envelope
from fuzz.oracle.judge import judge_program
from fuzz.oracle.observations import OUTPUT, numbered
from fuzz.targets.target import Job

YARDSTICK = Path(__file__).parent / "yardstick"
LOST_PRECISION = "unary_float64_in_float32+matmul_float64_in_float32"


def false_alarms(count: int, seed: int, masked_every: int) -> None:
    spec, stream = targets.parse(f"{YARDSTICK}/correct.py:target"), Stream()
    verdicts: Counter[str] = Counter()
    masked = elements = 0
    for index in range(count):
        program = stream.program(seed, index)
        outcome = judge_program(program, spec)
        verdicts[outcome.verdict] += 1
        if outcome.is_bug:
            print(f"  false alarm on program {index}: {outcome}", flush=True)
        if index % masked_every == 0:
            envelope = Envelope(program, 0, numbered(OUTPUT, program.outputs))
            list(envelope.deepening())
            for band in envelope.bands.values():
                masked, elements = masked + int(band.masked.sum()), elements + band.eager.numel()
    alarms = sum(verdicts[each] for each in ("mismatch", "crash"))
    print(f"correct target: {alarms} false alarms in {count} programs, {dict(verdicts)}")
    print(f"unstable: {verdicts['unstable'] / count:.2%}")
    print(f"output elements masked, in one program of {masked_every}: {masked / elements:.2%}")


def lost_precision(count: int, seed: int) -> None:
    spec = targets.parse(f"{YARDSTICK}/faulty.py:target,only={LOST_PRECISION}")
    stream, changed, flagged, by_allclose = Stream(), 0, 0, 0
    for index in range(count):
        program = stream.program(seed, index)
        if not any(each.value().dtype == torch.float64 for each in program.inputs):
            continue
        case = to_case(program)
        with torch.no_grad():
            actual = spec.target.compile(Job(case, spec.options, lambda stage: None))(
                *case.inputs()
            )
        actual = actual if isinstance(actual, tuple) else (actual,)
        pairs = list(zip(evaluate(program).outputs, actual, strict=True))
        if all(a.shape == b.shape and same(a, b).all() for a, b in pairs):
            continue
        changed += 1
        flagged += judge_program(program, spec).is_bug
        by_allclose += not all(
            a.shape == b.shape and torch.allclose(a, b.to(a.dtype), 1e-3, 1e-3, equal_nan=True)
            for a, b in pairs
        )
    print(
        f"float64 computed in float32: {flagged} of {changed} changed programs flagged "
        f"({flagged / changed:.1%})"
    )
    print(f"allclose(1e-3, 1e-3) flags {by_allclose}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=2425)
    parser.add_argument("--masked-every", type=int, default=10)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    false_alarms(arguments.count, arguments.seed, arguments.masked_every)
    lost_precision(arguments.count // 2, arguments.seed)
