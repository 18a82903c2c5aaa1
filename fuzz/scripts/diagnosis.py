"""What a reduced script's failure needs, and the first stage that gets it wrong."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from fuzz.scripts.asking import Judged
from fuzz.scripts.recorder import BACKWARD
from fuzz.scripts.script import Script

_STAGES = {
    "eager": "Dynamo",
    "aot_eager": "AOTAutograd",
    "aot_eager_decomp_partition": "Inductor's decompositions",
}
_SWITCHES = re.compile(
    r"mark_(dynamic|static|unbacked)|graph_break|set_(default_dtype|num_threads|stance)|\.train$"
    r"|no_grad|inference_mode|autocast|register_\w*hook|\.backward$|autograd\.grad|\.step$"
)


def settings_of(text: str) -> list[str]:
    """The script's options, settings and telling calls, as it spells them."""
    tree, found = ast.parse(text), []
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
                found.append(ast.unparse(node))
            case ast.Call(function, _, keywords) if re.search(
                r"compile\w*$|config\.patch$", ast.unparse(function)
            ):
                found += [
                    ast.unparse(k) for k in keywords if k.arg not in (None, "backend", "target")
                ]
            case ast.Call(function) if _SWITCHES.search(name := ast.unparse(function)):
                found.append(f"{name.rpartition('.')[2]}()")
    return list(dict.fromkeys(each[:120] for each in found))


def what_matters(original: str, reduced: str, judged: Judged) -> list[str]:
    """What a reduction has left was needed: the script was tried without each of its lines."""
    kept = settings_of(reduced)
    spare = [each for each in settings_of(original) if each not in kept and "=" in each]
    spare = [
        each
        for each in spare
        if not any(k.partition("=")[0] == each.partition("=")[0] for k in kept)
    ]
    said = [f"needs {each}" for each in kept]
    if judged.earlier and judged.what != BACKWARD:
        said.append(
            f"needs call {judged.earlier + 1} of {judged.what}; the calls before it are right"
        )
    if spare:
        said.append(f"fails without {', '.join(spare[:6])} too")
    return said or ["needs no setting"]


def first_wrong_stage(script: Script, judged: Judged, fails_with: Callable[[str], bool]) -> str:
    """`fails_with` runs the script with another backend in place of its own."""
    if not script.uses_dynamo:
        return "the exporter or the compiler" if script.exports else _onnx_stage(judged)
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


def _onnx_stage(judged: Judged) -> str:
    if judged.target == "onnxruntime":
        return "ONNX Runtime"
    return "TVM's importer" if judged.what == "from_onnx" else "TVM"
