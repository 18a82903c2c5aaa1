"""The modules that lie beside a script, and that it imports."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corpus.case import read_source
from corpus.errors import InputError
from corpus.intake.pastes import parsed

_MOST_MODULES = 200


def _file(name: str, folder: Path) -> Path | None:
    place = folder.joinpath(*name.split("."))
    files = (place / "__init__.py", place.with_name(f"{place.name}.py"))
    return next((each for each in files if each.is_file()), None) if name else None


def _tree(file: Path) -> ast.Module | None:
    with suppress(InputError):
        return parsed(read_source(file))
    return None


def _imported(node: ast.AST, top: Path, here: Path) -> Iterator[tuple[Path, str]]:
    """The neighbours that a statement loads, each with the name that it then has, if any."""
    if isinstance(node, ast.Import):
        wanted = [(top, each.name, each.asname or each.name) for each in node.names]
    elif isinstance(node, ast.ImportFrom):
        folder, module = [top, here, *here.parents][node.level], node.module or ""
        wanted = [(folder, module, "")]
        wanted += [
            (folder, f"{module}.{a.name}".lstrip("."), a.asname or a.name) for a in node.names
        ]
    else:
        return
    yield from ((file, alias) for at, name, alias in wanted if (file := _file(name, at)))


def with_helpers(tree: ast.Module, folder: Path) -> list[ast.Module]:
    """The script, and every neighbour that it leads to."""
    found, seen = [(tree, folder)], set[Path]()
    for module, here in found:
        for file, _ in (
            each for node in ast.walk(module) for each in _imported(node, folder, here)
        ):
            if file not in seen and len(seen) < _MOST_MODULES and (inner := _tree(file)):
                seen.add(file)
                found.append((inner, file.parent))
    return [module for module, _ in found]


def with_neighbours_inside(text: str, folder: Path) -> str:
    """One file that holds them all. Their names may clash, so it has to be tried."""
    tree, modules = ast.parse(text), set[str]()
    if len(with_helpers(tree, folder)) == 1:
        return text
    first = _definitions(tree, folder, folder, set(), modules)
    heading = tree.body[:1] if ast.get_docstring(tree) else []

    class Unqualified(ast.NodeTransformer):
        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            is_member = ast.unparse(node.value) in modules
            return ast.Name(node.attr, node.ctx) if is_member else self.generic_visit(node)

    whole = Unqualified().visit(ast.Module([*heading, *first, *tree.body[len(heading) :]], []))
    return ast.unparse(ast.fix_missing_locations(whole)) + "\n"


def _definitions(
    tree: ast.Module, top: Path, here: Path, done: set[Path], modules: set[str]
) -> list[ast.stmt]:
    """What its neighbours hold. Their imports are taken out of the tree."""
    found: list[ast.stmt] = []

    class Inliner(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
            if getattr(node, "module", "") == "__future__":
                return ast.Pass()
            if not (imported := list(_imported(node, top, here))):
                return self.generic_visit(node)
            for file, alias in imported:
                modules.update(filter(None, [alias]))
                if file not in done and (inner := _tree(file)):
                    done.add(file)
                    before = _definitions(inner, top, file.parent, done, modules)
                    found.extend([*before, *filter(_is_run_on_import, inner.body)])
            aliases = node.names if isinstance(node, ast.ImportFrom) else []
            renamed = [each for each in aliases if each.asname and each.asname not in modules]
            return [*ast.parse("; ".join(f"{a.asname} = {a.name}" for a in renamed) or "pass").body]

    Inliner().visit(tree)
    return found


def _is_run_on_import(node: ast.stmt) -> bool:
    is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (is_prose or (isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)))
