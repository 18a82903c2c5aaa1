"""A sent script, and what its text shows before it runs."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from corpus.intake.pastes import parsed
from fuzz.scripts.neighbours import with_helpers
from fuzz.targets import BUILT_IN
from fuzz.targets.target import Target

_DYNAMO = re.compile(
    r"\btorch\.(compiler\.)?compile\b|(?<!re)(?<!tvm)(?<!compiler)\.compile\(|import .*\bcompile\b"
    r"|dynamo\.optimize\b|\brun_repro\(|\baoti_\w+_package\b|\bcompile_fx|standalone_compile"
)
_EXPORTS = re.compile(r"\bexport\b")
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
    arguments: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return Path(self.path).parent

    @cached_property
    def _trees(self) -> list[ast.Module]:
        return [] if (tree := parsed(self.text)) is None else with_helpers(tree, self.folder)

    @cached_property
    def code(self) -> str:
        """Without comments, and with that of the modules beside it that it imports."""
        return "\n".join(map(ast.unparse, self._trees))

    @cached_property
    def packages(self) -> set[str]:
        """Those that it imports, or names in a string as it would for `import_module`."""
        names = set[str]()
        for node in (node for tree in self._trees for node in ast.walk(tree)):
            match node:
                case ast.Import(aliases):
                    names.update(each.name for each in aliases)
                case ast.ImportFrom(str(name)) | ast.Call(args=[ast.Constant(str(name))]):
                    names.add(name)
        return {name.partition(".")[0] for name in names}

    @property
    def uses_dynamo(self) -> bool:
        """As far as its text shows. A library may still call `torch.compile` for it."""
        return "torch" in self.packages and bool(_DYNAMO.search(self.code))

    @property
    def exports(self) -> bool:
        return "torch" in self.packages and bool(_EXPORTS.search(self.code))

    @property
    def compilers(self) -> list[Target]:
        """The built-in ones beside PyTorch that it imports."""
        return [each for each in BUILT_IN.values() if each.api in self.packages]

    @property
    def checks_itself(self) -> bool:
        """Whether anything in it could make it fail on a wrong result."""
        return any(map(_is_a_check, (node for tree in self._trees for node in ast.walk(tree))))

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


def _is_a_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func).rpartition(".")[2]
        is_exit = name == "exit" and any(ast.unparse(each) != "0" for each in node.args)
        return is_exit or "assert" in name.lower()
    return isinstance(node, ast.Assert | ast.Raise)


def without_minifying(text: str) -> str:
    """A script that PyTorch wrote, set to run once, and to write in no folder of its sender's."""
    for pattern, replacement in _PYTORCHS_OWN if "run_repro(" in text else ():
        text = re.sub(pattern, replacement, text)
    return text
