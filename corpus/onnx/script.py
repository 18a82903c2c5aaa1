"""A program of ONNX calls as a script that needs only NumPy and onnx, and as a file beside it."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch

from corpus.onnx import nodes
from corpus.onnx.arrays import to_array
from corpus.onnx.feeds import RECORD
from corpus.onnx.recognise import MODEL_COMMENT
from corpus.onnx.write import to_model, value_names
from corpus.printer.syntax import wrap
from corpus.program import Printed, Program, Ref
from corpus.quoting import docstring, string
from corpus.tensors import dtype_name

_MOST_IN_TEXT, _MOST_SPELLED = 16, 256  # elements
_MOST_TEXT_NODES, _MOST_TEXT_BYTES = 200, 1 << 15
_KEPT_INPUTS = [
    "record = {each.key: each.value for each in saved.metadata_props}",
    f'kept = np.load(io.BytesIO(base64.b64decode(record["{RECORD}"])))',
]
_KEPT_WEIGHTS = [
    "weights = {each.name: onnx.numpy_helper.to_array(each) for each in saved.graph.initializer}"
]
INPUT_NAMES = ("inputs", "other_inputs", "third_inputs")


def print_model(
    program: Program,
    *,
    doc: str | None = None,
    data_name: str | None = None,
    comments: Sequence[str] = (),
    imports: Sequence[str] = (),
) -> Printed:
    """A script that defines `model`, and a feed for each binding. Its data is the `.onnx` file.

    The script reads that file only for what is too large or too irregular to be spelled.
    """
    name, model = " ".join((data_name or "model.onnx").splitlines()), to_model(program)
    body = [*_model_lines(program, model), *_input_lines(program)]
    code = "\n".join(line for line in body if not line.startswith("model = onnx.parser"))
    loading = _KEPT_WEIGHTS * ("weights[" in code) + _KEPT_INPUTS * ("kept[" in code)
    standard = ["import base64", "import io"] if "kept[" in code else []
    if loading or "model = saved" in code:
        loading.insert(0, f"saved = onnx.load(Path(__file__).with_name({string(name)}))")
        standard.append("from pathlib import Path")
    lines = [
        *([docstring(doc), ""] if doc else []),
        *(f"# {' '.join(each.splitlines())}" for each in comments),
        MODEL_COMMENT + name,
        *standard,
        *(["import ml_dtypes"] if "ml_dtypes." in code else []),
        *dict.fromkeys(["import numpy as np", "import onnx", *imports]),
        "",
        *loading,
        *body,
    ]
    model.metadata_props.add(key=RECORD, value=_record(program))
    return Printed("\n".join(lines) + "\n", model.SerializeToString())


def _model_lines(program: Program, model: onnx.ModelProto) -> list[str]:
    names = value_names(program)
    weights = {names[Ref(w.name)]: w.value() for w in program.inputs if w.role != "input"}
    small = {name for name, value in weights.items() if value.numel() <= _MOST_IN_TEXT}
    whole = {name for name in small if not weights[name].is_floating_point()}
    # The text form loses digits and cannot spell some dtypes, so it is read back to be sure.
    for inside in (small, whole, set()) if len(program.calls) <= _MOST_TEXT_NODES else ():
        if text := _faithful_text(model, inside):
            lines = [f"model = onnx.parser.parse_model({_quoted(text)})"]
            for at, name in (each for each in enumerate(weights) if each[1] not in inside):
                array = _spelled(weights[name]) or f"weights[{string(name)}]"
                lines += wrap(f"c{at} = {array}", 0)
                tensor = f"onnx.numpy_helper.from_array(c{at}, {string(name)})"
                lines.append(f"model.graph.initializer.append({tensor})")
            return lines
    return ["model = saved"]


def _faithful_text(model: onnx.ModelProto, inside: set[str]) -> str | None:
    graph = model.graph
    kept = [each for each in graph.initializer if each.name in inside]
    part = nodes.model_of(
        onnx.helper.make_graph(graph.node, graph.name, graph.input, graph.output, kept),
        {each.domain: each.version for each in model.opset_import},
    )
    if part.ByteSize() > _MOST_TEXT_BYTES:
        return None
    try:
        text = onnx.printer.to_text(part)
        return (
            text if _meaning(onnx.parser.parse_model(text).graph) == _meaning(part.graph) else None
        )
    except Exception:  # the printer and the parser raise what their C++ does
        return None


def _meaning(part: Any) -> Any:
    """A graph or a part of one, equal however its tensors are encoded."""
    if isinstance(part, onnx.TensorProto):
        array = onnx.numpy_helper.to_array(part)
        return part.data_type, array.shape, repr(array.tolist())
    if isinstance(part, onnx.GraphProto):
        ends = [(each.name, each.type) for each in (*part.input, *part.output)]
        weights = {each.name: _meaning(each) for each in part.initializer}
        return ends, weights, [_meaning(each) for each in part.node]
    if isinstance(part, onnx.NodeProto):
        held = {a.name: _meaning(onnx.helper.get_attribute_value(a)) for a in part.attribute}
        return part.op_type, part.domain, list(part.input), list(part.output), held
    return repr(part)


def _quoted(text: str) -> str:
    """Attributes hold the text of a stranger, which must not end the literal."""
    escaped = "".join(
        each if each in "\n" or " " <= each <= "~" else ascii(each)[1:-1]
        for each in text.replace("\\", "\\\\")
    )
    return '"""\n' + escaped.replace('"""', '\\"\\"\\"').rstrip("\n") + '\n"""'


def _input_lines(program: Program) -> list[str]:
    lines = []
    for binding, variable in enumerate(INPUT_NAMES[: program.bindings]):
        lines.append(f"{variable} = {{")
        for at, each in enumerate(program.arguments):
            value = each.value(binding)
            array = _spelled(value) or f'kept["x{at}.{binding}"].astype({_dtype(value)})'
            lines += wrap(f'"x{at}": {array},', 4)
        lines.append("}")
    return lines


def _dtype(value: torch.Tensor) -> str:
    special = {torch.bfloat16: "ml_dtypes.bfloat16", torch.bool: "bool"}
    return special.get(value.dtype, f"np.{dtype_name(value.dtype)}")


def _spelled(value: torch.Tensor) -> str | None:
    array, dtype, shape = _portable(value), _dtype(value), tuple(value.shape)
    flat = array.reshape(-1)
    if not flat.size or (flat.size > 1 and flat.tobytes() == flat[:1].tobytes() * flat.size):
        number = _number(flat[0]) if flat.size else "0"
        named = {"0": "zeros", "0.0": "zeros", "1": "ones", "1.0": "ones"}.get(number)
        return f"np.{named}({shape}, {dtype})" if named else f"np.full({shape}, {number}, {dtype})"
    if flat.size > 4 and np.array_equal(flat, np.arange(flat.size)):
        return f"np.arange({flat.size}).astype({dtype})" + (
            f".reshape{shape}" if len(shape) > 1 else ""
        )
    return f"np.array({_nested(array)}, {dtype})" if flat.size <= _MOST_SPELLED else None


def _nested(array: Any) -> str:
    return f"[{', '.join(map(_nested, array))}]" if array.ndim else _number(array[()])


def _number(number: Any) -> str:
    if math.isfinite(number):
        return str(number)
    return "np.nan" if math.isnan(number) else ("-" if number < 0 else "") + "np.inf"


def _portable(value: torch.Tensor) -> Any:
    return to_array(value.float() if value.dtype == torch.bfloat16 else value)


def _record(program: Program) -> str:
    file = io.BytesIO()
    arrays = {
        f"x{at}.{binding}": _portable(each.value(binding))
        for at, each in enumerate(program.arguments)
        for binding in range(program.bindings)
    }
    np.savez_compressed(file, **arrays)
    return base64.b64encode(file.getvalue()).decode()
