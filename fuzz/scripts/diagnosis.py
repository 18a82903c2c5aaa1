"""What a reduced script's failure needs, and the first stage that gets it wrong."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable

from corpus.errors import shortened
from fuzz import targets
from fuzz.scripts.asking import Judged
from fuzz.scripts.edits import without_nodes
from fuzz.scripts.recorder import BACKWARD
from fuzz.scripts.script import Script
from fuzz.targets.target import Component

_STAGES = {
    "eager": "Dynamo",
    "aot_eager": "AOTAutograd",
    "aot_eager_decomp_partition": "Inductor's decompositions",
}
_MOST_NEEDS = 6
_SWITCHES = re.compile(
    r"mark_(dynamic|static|unbacked)|graph_break|set_(default_dtype|num_threads|stance)|\.train$"
    r"|no_grad|inference_mode|autocast|register_\w*hook|\.backward$|autograd\.grad|\.step$"
)


def settings_of(text: str) -> list[str]:
    """The script's options, settings and telling calls, as it spells them."""
    return list(_settings(text))


def _settings(text: str) -> dict[str, list[ast.AST]]:
    tree, found = ast.parse(text), defaultdict[str, list[ast.AST]](list)
    aliases = [
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if alias.name.endswith("config")
    ]
    is_setting = re.compile(
        rf"(.*\bconfig|os\.environ|{'|'.join(map(re.escape, aliases)) or '$^'})[.\[]"
    )
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target]) if is_setting.match(ast.unparse(target)):
                found[shortened(ast.unparse(node), 120)].append(node)
            case ast.Call(function, _, keywords) if re.search(
                r"compile\w*$|config\.patch$", ast.unparse(function)
            ):
                for each in (k for k in keywords if k.arg not in (None, "backend", "target")):
                    found[shortened(ast.unparse(each), 120)].append(each)
            case ast.Call(function) if _SWITCHES.search(name := ast.unparse(function)):
                found[f"{name.rpartition('.')[2]}()"].append(node)
    return found


def what_matters(
    original: str, reduced: str, judged: Judged, passes: Callable[[str], bool]
) -> list[str]:
    """A setting is only needed if the script `passes` without it, and not if it merely breaks."""
    kept = settings_of(reduced)
    spare = [each for each in settings_of(original) if each not in kept and "=" in each]
    spare = [each for each in spare if _name(each) not in map(_name, kept)]
    said = needs(reduced, passes)
    if judged.earlier and judged.what != BACKWARD:
        said.append(f"fails in call {judged.earlier + 1} of {judged.what}, and in none before it")
    if spare:
        said.append(f"fails without {', '.join(spare[:6])} too")
    return said


def needs(text: str, passes: Callable[[str], bool]) -> list[str]:
    found = list(_settings(text).items())[:_MOST_NEEDS]
    return [f"needs {each}" for each, nodes in found if passes(without_nodes(text, nodes))]


def _name(setting: str) -> str:
    return setting.partition("=")[0]


def first_wrong_stage(script: Script, judged: Judged, fails_with: Callable[[str], bool]) -> str:
    """`fails_with` runs the script with another backend in place of its own."""
    if not judged.target.startswith(("inductor", "dynamo:")):
        return _other_compilers(judged)
    if "aoti_" in script.text or "compile_fx" in script.text or "after_aot" in script.text:
        return "AOTInductor" if "aoti_" in script.text else "Inductor"
    own = judged.target.removeprefix("dynamo:")
    for backend, blame in _STAGES.items():
        if backend == own or fails_with(backend):
            return blame
        if backend == "aot_eager" and own != "inductor":
            return "the script's own backend" if own == "own" else f"the backend {own}"
    passes = [
        each for each in settings_of(script.text) if re.search(r"custom_\w*pass|_custom_", each)
    ]
    return (
        "Inductor, running the script's own pass"
        if passes
        else "Inductor's passes, lowering or code generation"
    )


def _other_compilers(judged: Judged) -> str:
    target = targets.parse(judged.target).target
    if component := target.components.get("import" if judged.what == "from_onnx" else ""):
        return component.name
    last = "".join(f", at or after its {each}" for each in judged.unreplaced[-1:])
    return target.components.get(judged.outcome.stage, Component(target.name + last)).name
