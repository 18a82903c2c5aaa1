"""Rewrites a script's text for the CPU.

Patching torch would not do: `forward` may name a device too, and runs long after the script has.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

_DEVICE = re.compile(r"cuda(:\d*)?")
_ANSWERS = {
    "is_available": "True",
    "is_bf16_supported": "True",
    "device_count": "1",
    "current_device": "'cpu'",
}
_TORCH = "__import__('torch')"
_OLD_AUTOCAST = (
    f"(lambda enabled=True, dtype={_TORCH}.float16, cache_enabled=None: "
    f"{_TORCH}.autocast('cpu', dtype, enabled))"
)
_ANYTHING = "__import__('unittest.mock').mock.MagicMock()"

Position = tuple[int, int]  # a line from 1, and a byte in it
Edit = tuple[Position, Position, str]


def to_cpu(source: str) -> str:
    """The source with CUDA devices and CUDA autocast mapped to the CPU, on the same lines."""
    if "cuda" not in source:
        return source
    tree = ast.parse(source)
    old_names = {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == "torch.cuda.amp"
        for alias in node.names
        if alias.name == "autocast"
    }
    edits = list(_edits(tree, old_names))
    data = source.encode()
    starts = [0, 0, *(found.end() for found in re.finditer(b"\n", data))]
    for (line, column), (end_line, end_column), text in sorted(edits, reverse=True):
        if end_line > line:  # every replacement of several lines is a call, or can be wrapped
            text = (text if text.endswith(")") else f"({text})")[:-1]
            text += "\n" * (end_line - line) + ")"
        data = data[: starts[line] + column] + text.encode() + data[starts[end_line] + end_column :]
    return data.decode()


def _edits(node: ast.AST, old_names: set[str]) -> Iterator[Edit]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text)), *_]):
            if _DEVICE.fullmatch(text):
                yield _start(node), _end(node), "'cpu'"
            return
        case ast.JoinedStr():
            return
        case ast.Attribute(ast.Attribute(ast.Name("torch"), "cuda"), name) if "Tensor" in name:
            yield _start(node), _end(node), f"torch.{name}"
        case ast.Call(function):
            name = ast.unparse(function)
            if name.startswith("tvm.") or name == "Target":
                return  # its "cuda" names a target, not a device
            if name.endswith("cuda.amp.autocast") or name in old_names:
                yield _start(function), _end(function), _OLD_AUTOCAST
            elif (asked := re.fullmatch(r"torch\.cuda\.(\w+)", name)) and "Tensor" not in name:
                yield _start(node), _end(node), _ANSWERS.get(asked[1], _ANYTHING)
                return
            elif isinstance(function, ast.Attribute) and function.attr == "cuda":
                line, column = _end(function)
                yield (line, column - len("cuda")), _end(node), "cpu()"
                children = [function.value]
            elif name.endswith("autocast") and _takes_cuda_default(node):
                last = max(map(_end, [*node.args, *(each.value for each in node.keywords)]))
                yield last, last, f", dtype={_TORCH}.float16"
    for child in children:
        yield from _edits(child, old_names)


def _takes_cuda_default(call: ast.Call) -> bool:
    """Whether an autocast leaves its dtype to the device: float16 on CUDA, but not on the CPU."""
    keywords = {each.arg: each.value for each in call.keywords}
    device = call.args[0] if call.args else keywords.get("device_type")
    has_dtype = len(call.args) > 1 or "dtype" in keywords or None in keywords
    return device is not None and not has_dtype and ast.unparse(device) != "'cpu'"


def _start(node: ast.expr) -> Position:
    return node.lineno, node.col_offset


def _end(node: ast.expr) -> Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0
