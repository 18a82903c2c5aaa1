"""Runs the reducer beside PyTorch's FX minifier on the same failures.

Each failure is a fault planted in an interpreter of FX graphs, which judges the candidates of both.
A check therefore costs milliseconds, and the times show the tools' own work. With a real compiler
a check costs 0.1 to 2 seconds, and the number of checks is what counts.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from measures import spread
from torch import fx
from torch._functorch.fx_minifier import minifier

import corpus
from corpus.aten.capture import capture, quiet
from corpus.aten.graph import graph_module
from corpus.case import load_case
from corpus.program import Call, Input, Program, Ref
from reducer import reduce
from reducer.passes.features import make_static, weights_to_inputs

FOUNDING = Path(corpus.__file__).parent / "cases" / "founding"
ATTENTION = "scaled_dot_product_attention"


@dataclass(frozen=True)
class Fault:
    """Strikes when `operator` gets arguments that `trips` accepts, downstream of `after`."""

    operator: str
    trips: Callable[..., Any] = lambda *_: True
    after: str | None = None


@dataclass(frozen=True)
class Result:
    ops: int
    elements: int
    checks: int
    seconds: float
    was_stopped: bool = False

    def __str__(self) -> str:
        took = f"{self.seconds:.1f}" + " (stopped)" * self.was_stopped
        return f"{self.ops:,} | {self.elements:,} | {self.checks:,} | {took}"


class Faulty(fx.Interpreter):
    def __init__(self, module: fx.GraphModule, fault: Fault) -> None:
        super().__init__(module)
        self.fault, self.struck = fault, False
        self.downstream: set[fx.Node] = set()

    def run_node(self, n: fx.Node) -> Any:
        operator = name_of(n)
        if operator == self.fault.after or self.downstream.intersection(n.all_input_nodes):
            self.downstream.add(n)
        if operator == self.fault.operator and (not self.fault.after or n in self.downstream):
            self.struck |= bool(self.fault.trips(*self.fetch_args_kwargs_from_env(n)[0]))
        return super().run_node(n)


def name_of(node: fx.Node) -> str | None:
    return str(node.target).split(".")[1] if str(node.target).startswith("aten.") else None


def strikes(fault: Fault, module: fx.GraphModule, inputs: Sequence[torch.Tensor]) -> bool:
    interpreter = Faulty(module, fault)
    try:
        interpreter.run(*inputs)
    except Exception:
        return False
    return interpreter.struck


def as_graph(program: Program) -> tuple[fx.GraphModule, list[torch.Tensor]]:
    return graph_module(program), [each.value() for each in program.arguments]


def chain(length: int, components: dict[int, str], x: torch.Tensor) -> Program:
    rng = random.Random(torch.initial_seed())
    calls = []
    for at in range(length):
        name = components.get(at) or rng.choice(["sin", "tanh", "neg", "abs"])
        calls.append(Call(f"v{at + 1}", f"aten.{name}.default", (Ref(f"v{at}"),)))
    return Program((Input("v0", (x,)),), tuple(calls), (Ref(f"v{length}"),))


def founding(name: str) -> Program:
    """With fixed sizes and its weights as inputs, as the minifier needs."""
    return weights_to_inputs(make_static(capture(load_case(FOUNDING / f"{name}.py"))))


def failures(seed: int) -> Iterator[tuple[str, Program, Fault]]:
    torch.manual_seed(seed)
    x = torch.randn(32, 64)
    for length in (200, 2000):
        program = chain(length, {length // 10: "erf", length * 9 // 10: "atan"}, x)
        yield f"{length:,}-op chain, two components far apart", program, Fault("atan", after="erf")
    fault = Fault("erf", lambda x: x.numel() > 1000)
    yield "50-op chain, one op above 1,000 elements", chain(50, {30: "erf"}, x), fault
    with_nan = x.clone()
    with_nan[20, 41] = torch.nan
    fault = Fault("erf", lambda x: x.isnan().any())
    yield "50-op chain, one op on the one NaN", chain(50, {30: "erf"}, with_nan), fault
    fault = Fault("index", lambda x, indices: indices[0] is None and len(indices) > 2)
    yield "DLRM, two indices after a slice", founding("dlrm_pair_interaction"), fault
    bert = founding("bert_dynamic_sequence")
    yield "BERT, gelu downstream of attention", bert, Fault("gelu", after=ATTENTION)
    fault = Fault(ATTENTION, lambda query, *_: query.dim() > 1 and query.shape[-2] > 64)
    yield "BERT, attention over more than 64 tokens", bert, fault
    yield (
        "BERT, layer norm of a value below -3",
        bert,
        Fault("layer_norm", lambda x, *_: x.min() < -3),
    )


def ours(program: Program, fault: Fault) -> Result:
    checks, started = 0, time.process_time()

    def still_fails(candidate: Program) -> bool:
        nonlocal checks
        checks += 1
        return strikes(fault, *as_graph(candidate))

    reduced = reduce(program, still_fails)
    assert strikes(fault, *as_graph(reduced))
    return Result(len(reduced.ops), reduced.elements, checks, time.process_time() - started)


def theirs(program: Program, fault: Fault, seconds: float) -> Result:
    checks, started, best = 0, time.process_time(), as_graph(program)

    def fails(module: fx.GraphModule, inputs: Sequence[torch.Tensor]) -> bool:
        nonlocal checks, best
        if time.process_time() - started > seconds:
            raise TimeoutError
        checks += 1
        if struck := strikes(fault, module, inputs):
            best = module, list(inputs)
        return struck

    was_stopped = True
    with quiet(), suppress(TimeoutError):
        module, inputs = minifier(*best, fails, lambda *_: None)
        best, was_stopped = (module, list(inputs)), False
    ops = sum(name_of(node) is not None for node in best[0].graph.nodes)
    elements = sum(each.numel() for each in best[1])
    return Result(ops, elements, checks, time.process_time() - started, was_stopped)


def ranges(results: Sequence[Result]) -> str:
    counts = (spread(getattr(r, name) for r in results) for name in ("ops", "elements", "checks"))
    return " | ".join([*counts, spread((each.seconds for each in results), 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=30, help="CPU seconds for the minifier")
    parser.add_argument("--seed", type=int, default=2460)
    given = parser.parse_args()
    torch.set_num_threads(1)
    print("| Failure | Tool | Ops | Elements | Checks | CPU seconds |")
    print("|---|---|---:|---:|---:|---:|")
    reduced, minified = [], []
    for title, program, fault in failures(given.seed):
        assert strikes(fault, *as_graph(program)), title
        reduced.append(ours(program, fault))
        minified.append(theirs(program, fault, given.limit))
        print(f"| {title} | opsift | {reduced[-1]} |")
        print(f"| | minifier | {minified[-1]} |", flush=True)
    print(f"| All {len(reduced)}: min / median / max | opsift | {ranges(reduced)} |")
    print(f"| | minifier | {ranges(minified)} |")


if __name__ == "__main__":
    main()
