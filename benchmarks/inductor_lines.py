"""Runs a command, and counts the lines of Inductor's functions that any of its processes reach.

A tracer would halve a campaign's speed. So the command gets a copy of torch, made of links, whose
bytecode sets a byte of a shared file before each statement.
"""

from __future__ import annotations

import argparse
import ast
import marshal
import os
import shutil
import subprocess
import tempfile
from importlib.util import MAGIC_NUMBER, cache_from_source, find_spec
from pathlib import Path

from fuzz.aim.probes import HIT, LOOP, Probe, probed

_UNCHECKED = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # PEP 552: ignore the source
_AT_START = """import builtins, mmap, os
try:
    builtins.reached_lines = mmap.mmap(os.open({path!r}, os.O_RDWR), 0)
except PermissionError:  # it was started in confinement, as a repro is
    builtins.reached_lines = bytearray(os.path.getsize({path!r}))
"""


class _Stores(ast.NodeTransformer):
    """Turns the probes of statements into stores, and leaves out the others."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        name = getattr(getattr(node.value, "func", None), "id", "")
        if name != HIT:
            return None if name == LOOP else self.generic_visit(node)
        place = ast.Subscript(
            ast.Name("reached_lines", ast.Load()), node.value.args[0], ast.Store()
        )
        return ast.copy_location(ast.Assign([place], ast.Constant(1)), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        is_probe = getattr(getattr(node.values[0], "func", None), "id", "") == HIT
        return self.visit(node.values[1]) if is_probe else self.generic_visit(node)


def instrument(folder: Path) -> list[Probe]:
    probes: list[Probe] = []
    installed = Path(str(find_spec("torch").origin)).parent
    shutil.copytree(installed, folder / "torch", copy_function=os.symlink)
    for path in sorted((folder / "torch" / "_inductor").rglob("*.py")):
        tree = ast.fix_missing_locations(
            _Stores().visit(probed(ast.parse(path.read_text()), probes))
        )
        cached = Path(cache_from_source(str(path)))
        cached.parent.mkdir(exist_ok=True)
        cached.unlink(missing_ok=True)  # a link, to the installed one
        code = compile(tree, path, "exec", dont_inherit=True)
        cached.write_bytes(_UNCHECKED + marshal.dumps(code))
    return probes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    command = parser.parse_args().command
    with tempfile.TemporaryDirectory() as scratch:
        probes, reached = instrument(Path(scratch)), Path(scratch, "reached")
        reached.write_bytes(bytes(len(probes)))
        Path(scratch, "sitecustomize.py").write_text(_AT_START.format(path=str(reached)))
        path = os.pathsep.join(filter(None, (scratch, os.environ.get("PYTHONPATH"))))
        status = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}).returncode
        total = sum(each.statement is not None for each in probes)
        print(f"{sum(reached.read_bytes())} of {total} statements of torch/_inductor/ were reached")
    raise SystemExit(status)


if __name__ == "__main__":
    main()
