"""The stages from an imported graph to machine code."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from compiler import passes
from compiler.codegen import jit
from compiler.codegen.module import Module, write_module
from compiler.ir.graph import Graph
from compiler.ir.printer import format_graph
from compiler.ir.value import Value
from compiler.ir.verify import verify
from compiler.kernels.plan import Plan, format_plan, make_plan
from compiler.options import GRAPH_PASSES, KERNEL_PASSES, Options

STAGES = ("import", *GRAPH_PASSES, *KERNEL_PASSES, "kernels", "llvm", "llvm_optimized", "assembly")


@dataclass(frozen=True)
class Lowered:
    plan: Plan
    module: Module


def _graphs(graph: Graph, options: Options) -> Iterator[tuple[str, Graph]]:
    verified: set[Value] = set()
    verify(graph, "import", verified)
    yield "import", graph
    for name in GRAPH_PASSES:
        if options.runs(name):
            before, graph = graph, passes.BY_NAME[name](graph, options.machine)
            if graph is not before:
                verify(graph, name, verified)
        yield name, graph


def lower(graph: Graph, options: Options) -> Lowered:
    *_, (_, optimized) = _graphs(graph, options)
    plan = make_plan(optimized, options)
    return Lowered(plan, write_module(plan.kernels, options))


def text_after(stage: str, graph: Graph, options: Options) -> str:
    if stage not in STAGES:
        raise ValueError(f"no stage is named {stage!r}; choose from {', '.join(STAGES)}")
    if stage in KERNEL_PASSES:
        # These act together, so the state after one is the plan made without the later ones.
        later = KERNEL_PASSES[KERNEL_PASSES.index(stage) + 1 :]
        options = replace(options, disable=options.disable.union(later))
    for name, intermediate in _graphs(graph, options):
        if name == stage:
            return format_graph(intermediate)
    lowered = lower(graph, options)
    if stage in ("vectorize", "llvm"):
        return lowered.module.text
    if stage in ("llvm_optimized", "assembly"):
        render = jit.assembly if stage == "assembly" else jit.optimized_text
        return render(lowered.module.text, options.machine, options.opt_level)
    return format_plan(lowered.plan)
