"""The ONNX optimisers that come built in, as rewrites with their default settings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from corpus.errors import InputError
from fuzz.targets import onnx_export
from fuzz.targets.passes import rewrites
from fuzz.targets.target import Code, Option, Options, Recipe, Target

PASSES, ALL, NONE = "passes", "all", "none"
FOLDING = "constant_folding"
_RULE_NAME = 'r.name or r._replacement_pattern._function.__module__.rpartition("._")[2]'
_ONNXSCRIPT = {
    FOLDING: "onnxscript.optimizer.fold_constants(graph, onnx_shape_inference=True)",
    **{
        name: f"onnx_ir.passes.common.{name}()(graph)"
        for name in (
            "DeduplicateInitializersPass",
            "CommonSubexpressionEliminationPass",
            "OutputFixPass",
        )
    },
}


@dataclass(frozen=True)
class Optimiser:
    name: str
    help: str
    imports: tuple[str, ...]
    whole: str  # the expression that optimises `model`
    passes: Callable[[], list[str]]
    some: Callable[[Sequence[str], Sequence[str]], list[str]]  # its body for these, not for those
    op_code: tuple[str, ...] = ()
    broad: tuple[str, ...] = ()  # passes that hold a rule for each of many ops


def _onnxslim_passes() -> list[str]:
    patterns = import_module("onnxslim.core.pattern.registry").DEFAULT_FUSION_PATTERNS
    steps = import_module("onnxslim.core.optimization").OptimizationSettings.keys()
    return [*(each for each in steps if each != "graph_fusion"), *patterns]


def _onnxscript_passes() -> list[str]:
    rules = import_module("onnxscript.rewriter")._DEFAULT_REWRITE_RULES
    return [*dict.fromkeys([*_ONNXSCRIPT, *(eval(_RULE_NAME, {"r": each}) for each in rules)])]


def _some_of_onnxscript(kept: Sequence[str], left: Sequence[str]) -> list[str]:
    folding, *later = (line * (name in kept) for name, line in _ONNXSCRIPT.items())
    lines = [
        "graph = onnx_ir.from_proto(onnx.shape_inference.infer_shapes(model))",
        folding,
        "rules = onnxscript.rewriter._DEFAULT_REWRITE_RULES",
        f"rules = [r for r in rules if ({_RULE_NAME}) in {kept}]",
        "onnxscript.rewriter.RewritePass(rules)(graph) if rules else None",
        "onnx_ir.passes.common.RemoveUnusedNodesPass()(graph)",
        *later,
        "return onnx_ir.to_proto(graph)",
    ]
    return [*filter(None, lines)]


OPTIMISERS = {
    each.name: each
    for each in (
        Optimiser(
            "onnxsim",
            "ONNX Simplifier",
            ("onnxsim",),
            "onnxsim.simplify(model)[0]",
            lambda: [FOLDING, *import_module("onnxsim.onnxsim_cpp2py_export")._list_optimizers()],
            lambda kept, left: [
                f"skipped = {[each for each in left if each != FOLDING]}",
                f"how = dict(skipped_optimizers=skipped, skip_constant_folding={FOLDING in left})",
                "return onnxsim.simplify(model, **how)[0]",
            ],
        ),
        Optimiser(
            "onnxslim",
            "OnnxSlim",
            ("onnxslim",),
            "onnxslim.slim(model)",
            _onnxslim_passes,
            lambda kept, left: [
                f"off = {left}",
                "return onnxslim.slim(model, skip_optimizations=off, skip_fusion_patterns=off)",
            ],
            (
                r"onnxslim/core/(pattern/(fusion|elimination)|optimization/(?!__init__)|shape_inference/)",
            ),
            ("dead_node_elimination",),
        ),
        Optimiser(
            "onnxoptimizer",
            "ONNX's own optimiser",
            ("onnxoptimizer",),
            "onnxoptimizer.optimize(model)",
            lambda: import_module("onnxoptimizer").get_fuse_and_elimination_passes(),
            lambda kept, left: [f"return onnxoptimizer.optimize(model, {kept})"],
        ),
        Optimiser(
            "onnxscript",
            "ONNX Script's optimiser, which torch.onnx.export runs",
            ("onnx_ir.passes.common", "onnxscript.optimizer", "onnxscript.rewriter"),
            "onnxscript.optimizer.optimize(model)",
            _onnxscript_passes,
            _some_of_onnxscript,
            onnx_export.OP_CODE,
        ),
    )
}


def _calling(optimiser: Optimiser, options: Options) -> Recipe:
    body, imports = (
        [f"return {optimiser.whole}"],
        [n for n in optimiser.imports if n in optimiser.whole],
    )
    if (chosen := options[PASSES]) != ALL:
        known, asked = optimiser.passes(), {*chosen.split("+")} - {NONE}
        for name in sorted(asked - {*known}):
            raise InputError(f"{optimiser.name} has no pass {name}. It has: {', '.join(known)}")
        kept, left = (
            [each for each in known if (each in asked) is is_in] for is_in in (True, False)
        )
        body, imports = optimiser.some(kept, left), [*optimiser.imports]
    lines = ["def rewrite(model):", *(f"    {line}" for line in body), ""]
    return Recipe([f"import {name}" for name in imports], lines)


@cache
def _function(name: str, chosen: str) -> Any:
    recipe, names = _calling(OPTIMISERS[name], {PASSES: chosen}), dict[str, Any]()
    exec("\n".join(["import onnx", *recipe.imports, *recipe.lines]), names)
    return names["rewrite"]


def _target(optimiser: Optimiser) -> Target:
    name = optimiser.name
    plain = rewrites.target(
        name,
        partial(_calling, optimiser),
        lambda options: _function(name, options[PASSES]),
        Code.OPTIMISER,
    )
    passes = Option("which of them run: none, or names joined by +", (ALL,), (), is_open=True)
    return replace(
        plain,
        help=f"{optimiser.help}, as a rewrite",
        imports=(*plain.imports, *optimiser.imports),
        packages=tuple(dict.fromkeys((name, "onnx", "onnxruntime"))),
        extra=name,
        project=name,
        options={PASSES: passes, **plain.options},
        frames=(f"/{name}/", *plain.frames),
        op_code=optimiser.op_code,
    )


TARGETS = [_target(each) for each in OPTIMISERS.values()]
