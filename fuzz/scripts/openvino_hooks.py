"""OpenVINO on an ONNX model. It runs in the twin too, which then gets the reference's results."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from fuzz.scripts.onnx_hooks import fed_names, in_the_reference
from fuzz.scripts.recorder import Recorder
from fuzz.scripts.torch_hooks import Hook

_TARGET = "openvino,frontend=onnx"
_SOURCE = "_opsift_source"  # of OpenVINO's objects: the model that they stand for


def openvino_hooks(recorder: Recorder) -> Iterator[Hook]:
    with suppress(ImportError):
        ov = import_module("openvino")
        yield ov.Core, "read_model", _reading(ov.Core.read_model, 1)
        yield ov, "convert_model", _reading(ov.convert_model, 0)
        yield ov.Core, "compile_model", _compiling(ov.Core.compile_model)
        name = "create_infer_request"
        yield ov.CompiledModel, name, _requesting(ov.CompiledModel.create_infer_request)
        yield ov.InferRequest, "infer", _inferring(recorder, ov.InferRequest.infer)


def _onnx_in(source: Any) -> onnx.ModelProto | None:
    with suppress(DecodeError, OSError, onnx.checker.ValidationError):
        if isinstance(source, bytes | io.BytesIO):
            return onnx.load_from_string(source if isinstance(source, bytes) else source.getvalue())
        if isinstance(source, str | os.PathLike) and str(source).lower().endswith(".onnx"):
            return onnx.load(source)
    return None


def _outline(model: Any) -> object:
    """It changes when a script edits the model, which is then no longer what was read."""
    ends = (*model.inputs, *model.outputs)
    return len(model.get_ops()), [(each.element_type, str(each.partial_shape)) for each in ends]


def _reading(real: Callable[..., Any], at: int) -> Callable[..., Any]:
    def read(*args: Any, **kwargs: Any) -> Any:
        model, given = real(*args, **kwargs), [*args[at:], *kwargs.values()]
        if len(given) == 1 and (source := _onnx_in(given[0])) and source.graph.node:
            vars(model)[_SOURCE] = source, _outline(model)
        return model

    return read


def _compiling(real: Callable[..., Any]) -> Callable[..., Any]:
    def compile_model(core: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
        source, outline = getattr(model, "__dict__", {}).get(_SOURCE, (_onnx_in(model), None))
        is_as_read = outline is None or outline == _outline(model)
        compiled = real(core, model, *args, **kwargs)
        with suppress(RuntimeError):  # not every device has the property
            # On some processors its default is a half type, and then the reference is none.
            precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
            if source and is_as_read and (precision in ("f32", "dynamic") or _is_exact(source)):
                vars(compiled)[_SOURCE] = source
        return compiled

    return compile_model


def _is_exact(model: onnx.ModelProto) -> bool:
    ends = (*model.graph.input, *model.graph.output)
    names = [onnx.TensorProto.DataType.Name(each.type.tensor_type.elem_type) for each in ends]
    return all("INT" in name or name == "BOOL" for name in names)


def _requesting(real: Callable[..., Any]) -> Callable[..., Any]:
    def create_infer_request(compiled: Any) -> Any:
        vars(request := real(compiled))[_SOURCE] = vars(compiled).get(_SOURCE)
        return request

    return create_infer_request


def _inferring(recorder: Recorder, real: Callable[..., Any]) -> Callable[..., Any]:
    def in_the_twin(request: Any, model: onnx.ModelProto, run: Callable[[], Any]) -> Any:
        results = run()
        feed = dict(
            zip(fed_names(model), (t.data.copy() for t in request.input_tensors), strict=True)
        )
        due = in_the_reference(recorder, model, feed)
        for tensor, array in zip(request.output_tensors, due, strict=True):
            if tensor.data.shape == array.shape:
                tensor.data[...] = array
        return type(results)(dict(zip(request.model_outputs, due, strict=True)))

    def infer(request: Any, *args: Any, **kwargs: Any) -> Any:
        run, model = partial(real, request, *args, **kwargs), vars(request).get(_SOURCE)
        if model is None or len(fed_names(model)) != len(request.model_inputs):
            return run()
        if recorder.options.is_twin:
            run = partial(in_the_twin, request, model, run)
        return recorder.call("run", _TARGET, run, shown=lambda results: list(results.to_tuple()))

    return infer
