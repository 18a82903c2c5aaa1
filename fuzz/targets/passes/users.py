"""A user's own pass: on ONNX models, on an exported graph, or inside Inductor or TVM."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from fuzz.targets import depths, dynamo, export, plugin, tvm
from fuzz.targets.passes import changes, parts, rewrites
from fuzz.targets.plugin import Plugin
from fuzz.targets.target import Code, Job, Options, Recipe, Subject, Suspect, Target, stage

OPTION = "pass"
_WHO = "the pass"


def _function(own: Plugin) -> Callable[[Any], Any]:
    return partial(plugin.call, own)


def _loading(own: Plugin, subject: Subject) -> Recipe:
    return plugin.loading(own, "rewrite") if subject.printed else Recipe([], [])


def _owned(own: Plugin, engine: Target, name: str, **more: Any) -> Target:
    """The engine with the pass in it. What fails there is the user's, and never filed upstream."""

    def made() -> Target:
        target = replace(
            engine,
            name=name,
            help="your own pass",
            project="",
            gives_opinions=False,
            api="",
            entry_points=(),
            packs=False,
            op_code=(),
            components={**engine.components, **changes.components(_WHO, Code.PASS)},
            suspects=lambda options, subject: [Suspect(name, _WHO, code=Code.PASS)],
            **more,
        )
        return plugin.owning(own, target, made)

    return made()


def _fixed(engine: Target, *keys: str) -> dict[str, Any]:
    """These options of the engine's. No campaign varies them, since it is not under test."""
    return {key: replace(engine.options[key], varied=(), only_with=None) for key in keys}


def rewrite(text: str) -> Target:
    own = plugin.parse("rewrite:", text, "model")
    engine = rewrites.target(
        str(own),
        lambda options: plugin.loading(own, "rewrite"),
        lambda options: _function(own),
        Code.PASS,
    )
    return _owned(own, engine, str(own))


def fx(text: str) -> Target:
    own = plugin.parse("fx:", text, "graph")

    def recipe(options: Options, subject: Subject) -> Recipe:
        loading = _loading(own, subject)
        lines = [
            *loading.lines,
            *export.lines(subject),
            "given = exported.module(check_guards=False)",
            "compiled = rewrite(given) or given",
            "compiled.graph.lint()",
            "compiled.recompile()",
            *([] if subject.printed else [f"{changes.STOP}()"]),
        ]
        return Recipe(loading.imports, lines)

    def compile(job: Job) -> Callable[..., Any]:
        changes.hand_to_recipe(_function(own), parts.of_module, job)
        return target.following(job)

    target = _owned(
        own,
        export.TARGET,
        str(own),
        stages=(export.STAGE, *changes.STAGES, "run"),
        recipe=recipe,
        adapter=compile,
        options={},
        vet=lambda options: None,
        without_pass=lambda options: "export",
    )
    return target


def in_inductor(text: str) -> Target:
    own, engine = plugin.parse(f"inductor,{OPTION}=", text, "graph"), dynamo.INDUCTOR
    hook = "post_grad_custom_post_pass"
    defaults = {key: each.values[0] for key, each in engine.options.items()}

    def recipe(options: Options, subject: Subject) -> Recipe:
        loading, plain = _loading(own, subject), engine.recipe({**defaults, **options}, subject)
        lines = [*loading.lines, f"torch._inductor.config.{hook} = rewrite", *plain.lines]
        return Recipe([*loading.imports, "import torch._inductor.config", *plain.imports], lines)

    def compile(job: Job) -> Callable[..., Any]:
        watched = changes.watched(_function(own), parts.of_fx, job)

        def run_pass(graph: Any) -> None:
            watched(graph).lint()
            job.enter("build")

        job.stack.enter_context(import_module("torch._inductor.config").patch(hook, run_pass))
        return engine.compile(replace(job, options={**defaults, **job.options}))

    options = _fixed(engine, "freezing", "switches", "depth")
    options["depth"] = replace(
        options["depth"], values=(depths.FULL, depths.PASSES), quick=(depths.PASSES,)
    )
    return _owned(
        own,
        engine,
        str(own),
        stages=("import", *changes.STAGES, "build", "run"),
        recipe=recipe,
        adapter=compile,
        reads={"aten": {}},
        options=options,
        vet=lambda options: None,
        features=("gradients",),
        depths=lambda program: depths.reaching([]),
        without_pass=partial(_spelled, engine),
    )


def in_tvm(text: str) -> Target:
    own, engine = plugin.parse(f"tvm,{OPTION}=", text, "module"), tvm.TARGET

    def recipe(options: Options, subject: Subject) -> Recipe:
        loading, plain = _loading(own, subject), engine.recipe(options, subject)
        lines, at = [*plain.lines], plain.lines.index(stage("optimise"))
        lines[at:at] = [
            *loading.lines,
            "mod = rewrite(mod)",
            'assert relax.analysis.check_well_formed(mod), "the module is not well formed"',
            *([] if subject.printed else [f"{changes.STOP}()"]),
        ]
        return Recipe([*loading.imports, *plain.imports], lines, plain.returns)

    def compile(job: Job) -> Callable[..., Any]:
        changes.hand_to_recipe(_function(own), parts.of_relax, job)
        return target.following(job)

    target = _owned(
        own,
        engine,
        str(own),
        stages=(*engine.stages[:2], *changes.STAGES, *engine.stages[2:]),
        recipe=recipe,
        adapter=compile,
        options={**engine.options, **_fixed(engine, "frontend", "decompose", "pipeline")},
        without_pass=partial(_spelled, engine),
    )
    return target


def _spelled(engine: Target, options: Options) -> str:
    return ",".join([engine.name, *(f"{key}={value}" for key, value in options.items())])


BY_PREFIX = {"rewrite:": rewrite, "fx:": fx}
BY_ENGINE = {dynamo.INDUCTOR.name: in_inductor, tvm.TARGET.name: in_tvm}
