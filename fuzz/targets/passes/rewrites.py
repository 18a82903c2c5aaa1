"""A function from an ONNX model to an ONNX model. ONNX Runtime runs both, and optimises neither."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from fuzz.targets import onnx_export, onnxruntime
from fuzz.targets.passes import changes, parts
from fuzz.targets.target import Code, Job, Option, Options, Recipe, Subject, Suspect, Target, stage

ENGINE, EVALUATOR = "engine", "reference"
_CHECKS = """onnx.checker.check_model(rewritten, full_check=True)

def types(values):
    tensors = {{each.name: each.type.tensor_type for each in values}}
    return {{n: (t.elem_type, [d.dim_value for d in t.shape.dim]) for n, t in tensors.items()}}

def ends(graph):
    held = {{each.name for each in graph.initializer}}
    return types(each for each in graph.input if each.name not in held), types(graph.output)

(takes, gives), (now_takes, now_gives) = ends({0}.graph), ends(rewritten.graph)
assert now_takes.keys() <= takes.keys(), f"it has a new input: {{[*now_takes]}}"
assert now_takes.keys() >= takes.keys(), f"an input is gone: {{[*now_takes]}}"
kept = all(now_takes[name] in (takes[name], gives.get(name)) for name in takes)
assert kept, f"an input has another type or size: {{now_takes}}"
assert [*now_gives] == [*gives], f"its outputs are other ones: {{[*now_gives]}}"
"""
_RUN = """
def run(*arrays):
    results = session.run(None, dict(zip(takes, arrays)))
    for name, result in zip(gives, results):
        sizes = zip(gives[name][1], now_gives[name][1], result.shape)
        assert all(old or new in (0, n) for old, new, n in sizes), "an output's size is frozen"
    return results"""
Calling = Callable[[Options], Recipe]  # the lines that define `rewrite`


def _reader(calling: Calling, options: Options, subject: Subject, model: str) -> Recipe:
    found = calling(options) if subject.printed else Recipe([], [])
    if options[ENGINE] == EVALUATOR:
        imports = ["from onnx.reference import ReferenceEvaluator"]
        engine = Recipe(imports, [stage("build"), "session = ReferenceEvaluator(rewritten)"])
    else:
        engine = onnxruntime.session({"optimise": "none"}, subject, "rewritten")
    lines = [
        *found.lines,
        f"given = copy.deepcopy({model})",
        "rewritten = rewrite(given) or given",
        *([] if subject.differs else [_CHECKS.format(model).rstrip()]),
        *([] if subject.printed else [f"{changes.STOP}()"]),
        *engine.lines,
        onnxruntime.RUN.format(f"[i.name for i in {model}.graph.input]")
        if subject.differs
        else _RUN,
    ]
    return Recipe(["import copy", "import onnx", *engine.imports, *found.imports], lines)


def target(name: str, calling: Calling, function: Callable[[Options], Any], code: Code) -> Target:
    """`function` gives the rewrite itself, for a worker."""

    def recipe(options: Options, subject: Subject) -> Recipe:
        return onnx_export.read_by(partial(_reader, calling, options, subject), options, subject)

    def compile(job: Job) -> Callable[..., Any]:
        changes.hand_to_recipe(function(job.options), parts.of_onnx, job)
        return made.following(job)

    engine, who = onnxruntime.TARGET, "the rewrite" if code is Code.PASS else name
    made = replace(
        engine,
        name=name,
        help="your rewrite of ONNX models",
        stages=(*engine.stages[:-2], *changes.STAGES, *engine.stages[-2:]),
        recipe=recipe,
        adapter=compile,
        imports=("onnx", "onnxruntime"),
        project="",
        start_up=0,
        gives_opinions=False,
        stands_in=False,
        options={
            "exporter": onnx_export.EXPORTER,
            ENGINE: Option(
                "reference: ONNX's evaluator, for diagnosis", ("runtime", EVALUATOR), ()
            ),
        },
        measured=(),
        components={**engine.components, **changes.components(who, code)},
        suspects=lambda options, subject: [Suspect(name, who, code=code)],
        api="",
        languages=("onnx",),
        packs=False,
        without_pass=lambda options: (
            f"onnxruntime,optimise=exporter,exporter={options['exporter']}"
        ),
    )
    return made
