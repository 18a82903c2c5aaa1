"""Runs one ONNX call: in ONNX's reference evaluator, or in ONNX Runtime where a call says so."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.version_converter import convert_version

from corpus.errors import InputError, InvalidProgramError, summary
from corpus.onnx import nodes
from corpus.onnx.arrays import CODES, Opaque, from_array, to_array
from corpus.onnx.kernels import KERNELS
from corpus.onnx.validity import refuse_invalid
from corpus.program import Call, Program, Ref
from corpus.program.eager import evaluate, execute, tensors_in

# The evaluator loops over their elements in Python.
_SLOW = frozenset(
    """AveragePool MaxPool LpPool MaxUnpool ConvTranspose DeformConv Resize GridSample RoiAlign LRN
    Col2Im""".split()  # noqa: SIM905
)
_SLOW_ELEMENTS = 1 << 14

# The evaluator gives these their later meaning in every opset, so older ones are converted first.
_CHANGED_IN = {"Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "BatchNormalization": 14}
SOUND_OPSET = 15

Type = tuple[int, int] | None  # a tensor's element type and rank


def run_call(op: str, /, *args: Any, **kwargs: Any) -> Any:
    operands = [*args, *kwargs.pop(nodes.CAPTURES, ())]
    if not all(each is None or isinstance(each, Opaque | torch.Tensor) for each in operands):
        raise TypeError("an operand is a literal, which ONNX has no place for")
    arrays = [to_array(each) for each in operands]
    refuse_invalid(op, arrays, kwargs)
    types = tuple((CODES[x.dtype], x.dim()) if torch.is_tensor(x) else None for x in operands)
    given = tuple(each is not None for each in args)
    run, dtypes = _runner(op, tuple(kwargs.items()), given, types)
    with np.errstate(all="ignore"):
        found = run({f"in{at}": each for at, each in enumerate(arrays) if each is not None})
    # NumPy widens some results, where the standard says what type they have.
    values = (
        from_array(each if dtype is None else np.asarray(each, dtype))
        for each, dtype in zip(found, dtypes, strict=True)
    )
    if nodes.OUTPUTS not in kwargs:
        return next(values)
    return tuple(next(values) if asked else None for asked in kwargs[nodes.OUTPUTS])


def is_misread(op: str, operator: str = "") -> bool:
    """Whether the evaluator is wrong about this op, or about one in its subgraphs."""
    return nodes.opsets_of(op)[""] < _CHANGED_IN.get(operator or op.split(".")[1], 0)


@lru_cache(maxsize=4096)
def _runner(
    op: str, kwargs: tuple[tuple[str, Any], ...], given: tuple[bool, ...], types: tuple[Type, ...]
) -> tuple[Callable[[dict[str, Any]], Any], list[Any]]:
    """A function that runs a model of this one node, and the dtypes of its results."""
    refs = [Ref(f"in{at}") for at in range(len(types))]
    args = tuple(ref if present else None for ref, present in zip(refs, given, strict=False))
    call = Call("out", op, args, {**dict(kwargs), nodes.CAPTURES: tuple(refs[len(given) :])})
    node = nodes.to_node(call, "node", lambda ref: f"{ref.name}{ref.item or ''}")
    inputs = [
        helper.make_empty_tensor_value_info(ref.name)
        if kind is None
        else helper.make_tensor_value_info(ref.name, kind[0], [None] * kind[1])
        for ref, kind in zip(refs, types, strict=True)
        if ref in call.refs()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opsets = {each.domain: 1 for each in nodes.inner_nodes(node)} | nodes.opsets_of(op)
    model = nodes.model_of(helper.make_graph([node], "call", inputs, outputs), opsets)
    inferred = onnx.shape_inference.infer_shapes(model).graph.output
    codes = [each.type.tensor_type.elem_type for each in inferred]
    dtypes = [helper.tensor_dtype_to_np_dtype(code) if code else None for code in codes]
    if nodes.STAND_IN in call.kwargs:
        engine = session(model)
    elif any(is_misread(op, each.op_type) for each in nodes.inner_nodes(node)):
        engine = _evaluator(convert_version(model, SOUND_OPSET))
    else:
        engine = _evaluator(model)
    return lambda feed: engine.run(None, feed), dtypes


def _evaluator(model: onnx.ModelProto) -> ReferenceEvaluator:
    return ReferenceEvaluator(model, new_ops=list(KERNELS.values()))


def session(model: onnx.ModelProto) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    settings = ort.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.log_severity_level = 4
    settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])


def with_reference(program: Program, *, may_stand_in: bool) -> Program:
    """The program, with each call marked that ONNX Runtime must run. Raises if neither can."""
    may_stand_in = may_stand_in and find_spec("onnxruntime") is not None
    marked: set[str] = set()
    lacking: list[Call] = []

    def step(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        is_large = any(each.numel() > _SLOW_ELEMENTS for each in tensors_in(args))
        order = [True, False] if call.operator in _SLOW and is_large else [False, True]
        errors: dict[bool, Exception] = {}
        for stands_in in order if may_stand_in else [False]:
            try:
                result = execute(call, args, kwargs | ({nodes.STAND_IN: True} if stands_in else {}))
            except (MemoryError, ZeroDivisionError):
                raise
            except Exception as error:
                errors[stands_in] = error
            else:
                marked.update([call.name] if stands_in else [])
                return result
        if "Implement" in type(errors[False]).__name__ and not _is_known(errors.get(True)):
            lacking.append(call)
        raise errors[_is_known(errors.get(True)) and bool(nodes.domain_of(call.op))]

    program = without_stand_in(program)
    try:
        evaluate(program, 0, step)
    except InvalidProgramError as error:
        if not lacking:
            raise
        raise InputError(_no_reference(lacking[0], may_stand_in, error)) from None
    calls = tuple(
        replace(call, kwargs={**call.kwargs, nodes.STAND_IN: True}) if call.name in marked else call
        for call in program.calls
    )
    return replace(program, calls=calls)


def _is_known(error: Exception | None) -> bool:
    """Whether ONNX Runtime has the op, and only objects to its operands."""
    signs = ("is not a registered", "No Op registered", "NOT_IMPLEMENTED", "No opset import")
    return error is not None and not any(sign in str(error) for sign in signs)


def _no_reference(call: Call, tried_runtime: bool, error: InvalidProgramError) -> str:
    domain = nodes.domain_of(call.op)
    op = f"the custom op {domain}.{call.operator}" if domain else f"the op {call.operator}"
    runtime = "so does ONNX Runtime"
    if not tried_runtime:
        runtime = "ONNX Runtime cannot stand in, as it is the target or is not installed"
    cause = "" if domain else f" ({summary(error.__cause__ or error, 120)})"
    return (
        f"{op} has no reference: ONNX's evaluator lacks it{cause}, and {runtime}. Define it as a "
        "function in the model, or cut it out with onnx.utils.extract_model"
    )


def without_stand_in(program: Program) -> Program:
    calls = tuple(
        replace(call, kwargs={k: v for k, v in call.kwargs.items() if k != nodes.STAND_IN})
        for call in program.calls
    )
    return replace(program, calls=calls)


def stood_in_for(program: Program) -> list[str]:
    return sorted({call.operator for call in program.calls if nodes.STAND_IN in call.kwargs})


def reference_name(program: Program) -> str:
    """What gives the expected results, in the words of a report."""
    ops = stood_in_for(program)
    runtime = "ONNX Runtime without optimisations"
    if ops and all(nodes.STAND_IN in call.kwargs for call in program.calls):
        return runtime
    return "ONNX's reference evaluator" + (f" ({runtime} for {', '.join(ops)})" if ops else "")
