"""Makes a repro of `codegen=triton` use a GPU where there is one, and stand in for it elsewhere."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from textwrap import indent

from fuzz.targets.target import Options

_MODULES = ("memory", "libdevice", "builder", "language", "grid", "kernel", "device")
_FUNCTION = '''def stand_in_for_a_gpu(blocks, order):
    """Has Inductor write its CUDA kernels, which Triton compiles and then interprets on the CPU.

    It needs `pip install triton`. With a GPU it is not called, and you can delete it.
    """
{}
    entered = stand_in_for_a_gpu.entered = without_a_gpu(blocks, order)
    entered.__enter__()
    # The end of the stand-in.
'''
STAND_IN = re.compile(r"(?ms)^def stand_in_for_a_gpu\(.*?^    # The end of the stand-in\.\n+")
_CHOICE = """if torch.cuda.is_available():
    torch.set_default_device("cuda")
else:
    stand_in_for_a_gpu(blocks="{blocks}", order="{order}")
"""
_AFTER_TARGET = re.compile(r'(?m)^if __name__ == "__main__":\n    # target: .*\n')
_NAMES_THE_CPU = re.compile(r"""(["'])cpu\1""")
_HERE = "torch.get_default_device().type"


def _stand_in() -> str:
    imports, bodies = ["NotCompiledError = NotImplementedError"], []
    for name in _MODULES:
        text = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
        found = [n for n in ast.parse(text).body if isinstance(n, ast.Import | ast.ImportFrom)]
        imports[-1:-1] = (line for line in map(ast.unparse, found) if "from fuzz." not in line)
        bodies.append("\n".join(text.split("\n")[found[-1].end_lineno :]).strip())
    body = "\n\n".join(["\n".join(dict.fromkeys(imports)), *bodies]).replace("\n\n\n", "\n\n")
    return _FUNCTION.format(indent(f"{body}\n", "    "))


def _on_either_device(source: str) -> str:
    source = re.sub(r"\.cpu\(\)(?!\.numpy)", f".to({_HERE})", _NAMES_THE_CPU.sub(_HERE, source))
    return re.sub(r"(?m)(torch\.frombuffer\(.*\))$", rf"\1.to({_HERE})", source)


def with_stand_in(source: str, options: Options) -> str:
    """For a repro with our own main block, or else for a script."""
    source, choice = _on_either_device(STAND_IN.sub("", source)), _CHOICE.format(**options)
    if main := _AFTER_TARGET.search(source):
        before, after = source[: main.start()], source[main.end() :]
        return f"{before}{_stand_in()}\n\n{main[0]}{indent(choice, '    ')}{after}"
    tree, lines = ast.parse(source), source.split("\n")
    head = tree.body[: ast.get_docstring(tree) is not None]
    head += [each for each in tree.body if getattr(each, "module", "") == "__future__"]
    at = (head[-1].end_lineno or 0) if head else 0
    return "\n".join([*lines[:at], f"import torch\n\n\n{_stand_in()}\n\n{choice}", *lines[at:]])
