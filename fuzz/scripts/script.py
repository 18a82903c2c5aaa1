"""A sent script, and what its text shows before it runs."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from corpus.intake.pastes import parsed

_DYNAMO = re.compile(
    r"\btorch\.(compiler\.)?compile\b|(?<!re)(?<!tvm)(?<!compiler)\.compile\(|import .*\bcompile\b"
    r"|dynamo\.optimize\b|\brun_repro\(|\baoti_\w+_package\b|\bcompile_fx|standalone_compile"
)
_ONNX = re.compile(r"\bInferenceSession\b|\bfrom_onnx\b")
_EXPORTERS = re.compile(
    r"\b(onnx\.(dynamo_)?export|jit\.(trace|script)|from_exported_program|from_fx|from_pytorch)"
)
_EXPORT = re.compile(r"\btorch\.export\b")
# They only say where things go and how much is logged. Which card a job gets is ours to say.
_IDLE_VARIABLES = re.compile(
    r"CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)|TF_.*|ORT_DISABLE_TELEMETRY|.*_(DIR|LOGS|VERBOSE)"
    r"|HOME|XDG_.*|TMPDIR|TORCH_(LOGS_OUT|TRACE)"
)
_PYTORCHS_OWN = (
    (r"""\bcommand=['"](minify|analyze|minifier-query)['"]""", "command='run'"),
    (r"""(?m)^os\.environ\[['"]\w+_DIR['"]\] = .*""", ""),
)


@dataclass(frozen=True)
class Script:
    """`path` is a scratch file that may be written. The text is put there for each run."""

    text: str
    path: str

    @property
    def folder(self) -> Path:
        return Path(self.path).parent

    @property
    def _code(self) -> str:
        return ast.unparse(tree) if (tree := parsed(self.text)) else ""

    @property
    def uses_dynamo(self) -> bool:
        return bool(_DYNAMO.search(self._code))

    @property
    def uses_onnx(self) -> bool:
        return bool(_ONNX.search(self._code))

    @property
    def has_twin(self) -> bool:
        """An exporter cannot be left out: the rest of the script works on what it gives."""
        return self.uses_dynamo or (self.uses_onnx and not self.exports)

    @property
    def exports(self) -> bool:
        return bool(_EXPORTERS.search(self._code) or _EXPORT.search(self._code))

    @property
    def environment(self) -> dict[str, str]:
        """The variables that it sets at its top level, which an import or CUDA's start may read."""
        found: dict[str, str] = {}
        for node in getattr(parsed(self.text), "body", ()):
            match node:
                case ast.Assign([ast.Subscript(owner, key)], value):
                    pairs = [(key, value)]
                case ast.Expr(ast.Call(ast.Attribute() as owner, [key, value])):
                    pairs = [(key, value)] if owner.attr in ("setdefault", "putenv") else []
                case ast.Expr(ast.Call(ast.Attribute(owner, "update"), [ast.Dict(keys, values)])):
                    pairs = list(zip(filter(None, keys), values, strict=False))
                case ast.Expr(ast.Call(ast.Attribute(owner, "update"), [], keywords)):
                    pairs = [(ast.Constant(each.arg), each.value) for each in keywords]
                case _:
                    continue
            for pair in pairs if "env" in ast.unparse(owner) else ():
                match pair:
                    case ast.Constant(str(name)), ast.Constant(str(text)):
                        found |= {} if _IDLE_VARIABLES.fullmatch(name) else {name: text}
        return found


def without_minifying(text: str) -> str:
    """A script that PyTorch wrote, set to run once, and to write in no folder of its sender's."""
    for pattern, replacement in _PYTORCHS_OWN if "run_repro(" in text else ():
        text = re.sub(pattern, replacement, text)
    return text
