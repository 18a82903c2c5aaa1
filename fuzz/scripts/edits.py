"""Small edits of a script's text: for its repro, and to ask what it depends on."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

_RANDOM = re.compile(r"\brand|\bnn\.[A-Z]|normal|uniform|[dD]ropout|bernoulli|Config\(|run_repro")
_NO_TELEMETRY = 'sys.modules["openvino_telemetry"] = None'


def at_the_top(text: str, added: Sequence[str]) -> str:
    """After the docstring and the imports from `__future__`, which must come first."""
    tree, lines = ast.parse(text), text.split("\n")
    first = [each for each in tree.body if getattr(each, "module", "") == "__future__"]
    first = first or (tree.body[:1] if ast.get_docstring(tree) is not None else [])
    at = (first[-1].end_lineno or 0) if first else 0
    return "\n".join([*lines[:at], *added, *lines[at:]])


def with_arguments(text: str, arguments: Sequence[str]) -> str:
    lines = ["import sys", f"sys.argv[1:] = {list(arguments)!r}"]
    return at_the_top(text, lines) if arguments else text


def without_telemetry(text: str) -> str:
    """Workers block it, so a reduction finds that line unneeded. Its reader does need it."""
    is_open = re.search(r"\b(import|from) openvino\b", text) and "openvino_telemetry" not in text
    rest = re.sub(r"(?m)^import sys\n\n?", "", text)
    return at_the_top(rest, ["import sys", _NO_TELEMETRY]) if is_open else text


def seeded(text: str) -> str:
    """Scripts are judged with fixed seeds, so one that draws and sets none gets them."""
    imports = [n for n in ast.parse(text).body if isinstance(n, ast.Import | ast.ImportFrom)]
    lines = text.split("\n")
    for module, call in (("torch", "manual_seed"), ("np", "random.seed"), ("random", "seed")):
        draws = (
            _RANDOM.search(text)
            if module == "torch"
            else re.search(r"\brandom\.(?!default_rng)", text)
        )
        for node in imports if draws and f"{module}.{call}(" not in text else ():
            if module in {(each.asname or each.name).partition(".")[0] for each in node.names}:
                following = [n for n in imports if n.lineno >= node.lineno]
                last = next(
                    a
                    for a, b in zip(following, [*following[1:], None], strict=True)
                    if b is None or "".join(lines[a.end_lineno : b.lineno - 1]).strip()
                )
                lines[(last.end_lineno or 1) - 1] += f"\n\n{module}.{call}(0)"
                break
    return "\n".join(lines)


def without_handlers(text: str) -> str:
    """No error is caught, but for that of an import."""

    class Bare(ast.NodeTransformer):
        def visit_Try(self, node: ast.Try) -> Any:
            self.generic_visit(node)
            if not node.handlers or isinstance(node.body[0], ast.Import | ast.ImportFrom):
                return node
            return [*node.body, *node.orelse, *node.finalbody]

    before = ast.unparse(tree := ast.parse(text))
    return text if (after := ast.unparse(Bare().visit(tree))) == before else f"{after}\n"


def without_nodes(text: str, nodes: Sequence[Any]) -> str:
    """Keywords, assignments and calls of this text. A call may be a statement or a `with` item."""

    def place(node: Any) -> object:
        return type(node), getattr(node, "lineno", 0), getattr(node, "end_col_offset", 0)

    gone = set(map(place, nodes))

    class Without(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if isinstance(node, ast.keyword) and place(node) in gone:
                return None
            if place(node.value if isinstance(node, ast.Expr) else node) in gone:
                match node:
                    case ast.Expr(ast.Call(ast.Attribute(ast.Call() as receiver))):
                        return ast.Expr(receiver)  # `model(x).backward()` still calls the model
                return ast.Pass() if isinstance(node, ast.stmt) else node
            if isinstance(node, ast.With):
                node.items = [each for each in node.items if place(each.context_expr) not in gone]
            node = self.generic_visit(node)
            return node.body if isinstance(node, ast.With) and not node.items else node

    return ast.unparse(Without().visit(ast.parse(text))) + "\n"
