"""What a failing `@given(fuzz.programs())` test costs, for faults in one op each."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from hypothesis import given, seed, settings
from measures import spread
from torch.utils._python_dispatch import TorchDispatchMode

import fuzz
from corpus import Program


def wrong_in(name: str) -> Callable[..., Any]:
    class Wrong(TorchDispatchMode):
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            result = op(*args, **kwargs or {})
            is_hit = op.overloadpacket.__name__ == name and result.is_floating_point()
            return result.add_(1) if is_hit else result

    def target(module: Any, example_inputs: Any, dynamic_shapes: Any) -> Callable[..., Any]:
        def compiled(*inputs: Any) -> Any:
            with Wrong():
                return module(*inputs)

        return compiled

    return target


def measure(name: str, number: int) -> float:
    target, started = wrong_in(name), time.process_time()
    failures: list[tuple[float, Program]] = []

    @seed(number)
    @settings(deadline=None, database=None, max_examples=5000)
    @given(fuzz.programs())
    def agrees(program: Program) -> None:
        if is_bug := fuzz.check(program, target).is_bug:
            failures.append((time.process_time(), program))
        assert not is_bug

    with suppress(AssertionError):
        agrees()
    (found, first), (_, last), ended = failures[0], failures[-1], time.process_time()
    print(
        f"{name}: found in {found - started:.1f} CPU-s, ended {ended - found:.1f} later; "
        f"{len(first.ops)} ops became {len(last.ops)}",
        flush=True,
    )
    return ended - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2424)
    parser.add_argument("ops", nargs="*", default=["sigmoid", "cat", "sum", "mm", "cumsum"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seconds = [measure(each, arguments.seed) for each in arguments.ops]
    print(f"CPU-seconds of a failing test (min / median / max): {spread(seconds, 1)}")
