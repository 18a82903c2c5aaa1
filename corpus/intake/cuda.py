"""Rewrites a script's text for the CPU.

Patching torch would not do: `forward` may name a device too, and runs long after the script has.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

MOVED = "the script was moved from CUDA to the CPU, where a bug of the GPU's code cannot show"
_DEVICE = re.compile(r"cuda(:(\d*|%[ds]|\{\w*\}))?")
_TO_A_DEVICE = re.compile(r"torch\.(device|set_default_device)|.*\.to")
_ANSWERS = {
    "is_available": "True",
    "is_bf16_supported": "True",
    "device_count": "1",
    "current_device": "'cpu'",
    "current_accelerator": "__import__('torch').device('cpu')",
    "get_device_name": "'CPU'",
    "get_device_capability": "(9, 0)",
    **dict.fromkeys(["synchronize", "empty_cache", "manual_seed", "manual_seed_all"], "None"),
    **dict.fromkeys(["memory_allocated", "max_memory_allocated", "memory_reserved"], "0"),
}
_TORCH = "__import__('torch')"
_OLD_AUTOCAST = (
    f"(lambda enabled=True, dtype={_TORCH}.float16, cache_enabled=None: "
    f"{_TORCH}.autocast('cpu', dtype, enabled))"
)
_ANYTHING = "__import__('unittest.mock').mock.MagicMock()"

Position = tuple[int, int]  # a line from 1, and a byte in it
Edit = tuple[Position, Position, str]


def uses_cuda(source: str) -> bool:
    try:
        return to_cpu(source) != source
    except (SyntaxError, ValueError):
        return False


def to_cpu(source: str) -> str:
    """The source with CUDA devices and CUDA autocast mapped to the CPU, on the same lines."""
    if not re.search(r"cuda|accelerator|(device ?= ?|device\(|\.to\()\d", source):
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
        case ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text)), *_]) if (
            _DEVICE.fullmatch(text)
        ):
            yield _start(node), _end(node), "'cpu'"
            return
        case ast.JoinedStr(values):
            # Python 3.11 gives no true positions inside an f-string, so it is written anew.
            before = ast.unparse(node)
            for field in (each for each in values if isinstance(each, ast.FormattedValue)):
                field.value = ast.parse(to_cpu(f"({ast.unparse(field.value)})"), mode="eval").body
            if (after := ast.unparse(node)) != before:
                yield _start(node), _end(node), after
            return
        case ast.BinOp(ast.Constant(str(text))) | ast.Call(
            ast.Attribute(ast.Constant(str(text)), "format")
        ) if text.startswith("cuda:") and _DEVICE.fullmatch(text):
            yield _start(node), _end(node), "'cpu'"
            return
        case ast.keyword("device", ast.Constant(int()) as index) | ast.Assign(
            [ast.Name("device")], ast.Constant(int()) as index
        ):
            yield _start(index), _end(index), "'cpu'"
        case ast.Call(function, [ast.Constant(int()) as index]) if _TO_A_DEVICE.fullmatch(
            ast.unparse(function)
        ):
            yield _start(index), _end(index), "'cpu'"
        case ast.Attribute(_, "is_cuda"):
            yield _start(node), _end(node), "True"
            return
        case ast.Attribute(ast.Attribute(ast.Name("torch"), "cuda"), name) if "Tensor" in name:
            yield _start(node), _end(node), f"torch.{name}"
        case ast.Call(function):
            name = ast.unparse(function)
            if name.startswith("tvm.") or name == "Target":
                return  # its "cuda" names a target, not a device
            if name.endswith("cuda.amp.autocast") or name in old_names:
                yield _start(function), _end(function), _OLD_AUTOCAST
            elif (
                asked := re.fullmatch(r"torch\.(?:cuda|accelerator)\.(\w+)", name)
            ) and "Tensor" not in name:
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
