"""Inductor cut short: each depth stops after a stage, and runs in eager what that stage made."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.program import Program

DYNAMO, PASSES, LOWERING = SHALLOW = ("dynamo", "passes", "lowering")
FULL = "native"
# For a campaign's share of the sweep. Most faults of one odd op lie before the costly C++ build.
SKIMMING = {PASSES: 2.0, LOWERING: 1.0}
_EARLY = tuple(
    f"_inductor/{name}"
    for name in (
        "fx_passes/",
        "decomposition.",
        "pattern_matcher.",
        "constant_folding.",
        "freezing",
    )
)


def odds(program: Program) -> dict[str, float]:
    """Each program mostly stops after the last stage that it has something new for."""
    if program.is_python:
        return {DYNAMO: 1}
    if program.is_flat:
        return {FULL: 1}  # several share one build, which makes it cheap
    kinds = {block.kind for call in program.calls for block in call.blocks}
    if kinds & {"cond", "while_loop", "scan"}:  # Inductor has code of its own for these
        return {PASSES: 2, LOWERING: 1, FULL: 2}
    if program.trains:  # a backward pass has kernels of its own, which only running them checks
        return {PASSES: 1, FULL: 3}
    is_python = any(call.namespace == "python" for call in program.calls)
    return {DYNAMO: 8 * is_python, PASSES: 8, LOWERING: 1, FULL: 2}


def reaching(paths: Iterable[str]) -> dict[str, float]:
    """The odds for programs aimed at these files."""
    names = [path.replace("\\", "/").rpartition("/torch/")[2] for path in paths]
    if names and all(name.startswith("_dynamo/") for name in names):
        return {DYNAMO: 8, PASSES: 1.5, FULL: 0.5}
    # Later stages build code, and only running that code shows a wrong result.
    is_late = any(n.startswith("_inductor/") and not n.startswith(_EARLY) for n in names)
    return {FULL: 1} if is_late else {PASSES: 9.5, FULL: 0.5}


def shallow(depth: str) -> Callable[[Any, Any], Any]:
    """A backend of `torch.compile`."""
    from torch._inductor.compile_fx import compile_fx

    if depth == DYNAMO:
        return lambda graph, inputs: graph.forward
    return partial(compile_fx, inner_compile=partial(_stop_after, depth))


def _stop_after(depth: str, graph: Any, inputs: Any, **options: Any) -> Any:
    from unittest.mock import patch

    import torch
    from torch._inductor.compile_fx import compile_fx_inner
    from torch._inductor.graph import GraphLowering

    lower = GraphLowering.run

    class Stop(BaseException):
        pass

    def runs_in_eager(module: Any) -> bool:
        """A pass may leave what only Inductor can run, and then the compile goes all the way."""
        targets = (
            str(getattr(n.target, "_inductor_lowering_function", n.target))
            for n in module.graph.nodes
        )
        return not any(each == "True" or "inductor_" in each or "mkl" in each for each in targets)

    def run(lowering: Any, *args: Any) -> Any:
        if lowering.orig_gm is not graph and lowering.module is not graph:
            return lower(lowering, *args)
        if not runs_in_eager(graph):
            return lower(lowering, *args)
        if depth == LOWERING:
            lower(lowering, *args)
            lowering.codegen()
        raise Stop

    try:
        with patch.object(GraphLowering, "run", run):
            return compile_fx_inner(graph, inputs, **options)
    except Stop:
        graph.recompile()

    def call(boxed: list[Any]) -> Any:
        with torch.no_grad():
            return graph(*boxed)

    call._boxed_call = True  # type: ignore[attr-defined]
    return call
