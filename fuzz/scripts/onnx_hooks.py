"""ONNX Runtime and TVM's ONNX importer: recorded, or with ONNX's reference in their place."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx

from corpus.errors import InputError, InvalidProgramError
from corpus.onnx.arrays import from_array, to_array
from corpus.onnx.load import check
from corpus.onnx.read import read_model
from corpus.onnx.reference import with_reference
from corpus.program import codec
from corpus.program.eager import evaluate
from fuzz.scripts.recorder import Recorder
from fuzz.scripts.torch_hooks import Hook

_ORT, _TVM = "onnxruntime", "tvm,frontend=onnx"


def onnx_hooks(recorder: Recorder, source: str) -> Iterator[Hook]:
    with suppress(ImportError):
        if "InferenceSession" in source:
            yield from _runtime(recorder, import_module("onnxruntime"))
    with suppress(ImportError):
        if "from_onnx" in source:
            yield from (_tvm_twin if recorder.options.is_twin else _tvm)(recorder)


def fed_names(model: onnx.ModelProto) -> list[str]:
    held = {each.name for each in model.graph.initializer}
    return [each.name for each in model.graph.input if each.name not in held]


def in_the_reference(
    recorder: Recorder, model: onnx.ModelProto, feed: Mapping[str, Any]
) -> list[Any]:
    try:
        if overrides := feed.keys() - set(fed_names(model)):
            raise InputError(f"{min(overrides)!r} is fed, but is no input without a default")
        tensors = [from_array(np.asarray(feed[name])) for name in fed_names(model)]
        program = with_reference(read_model(model).fed([tensors]), may_stand_in=True)
        recorder.record.events[-1].model = codec.dumps(program)
        return [to_array(each) for each in evaluate(program).outputs]
    except InputError as error:
        recorder.record.is_refused = isinstance(error, InvalidProgramError) or not _is_valid(model)
        raise ValueError(f"ONNX's reference cannot run the model: {error}") from None


def _is_valid(model: onnx.ModelProto) -> bool:
    with suppress(InvalidProgramError):
        check(model)
        return True
    return False


def _step(recorder: Recorder, target: str, what: str, run: Callable[..., Any]) -> Any:
    def step(*args: Any, **kwargs: Any) -> Any:
        return recorder.call(what, target, partial(run, *args, **kwargs), shown=lambda _: ())

    return step


def _runtime(recorder: Recorder, ort: Any) -> Iterator[Hook]:
    real = ort.InferenceSession

    class Reference:
        def __init__(self, source: Any, *_: Any, **__: Any) -> None:
            is_path = isinstance(source, str | os.PathLike)
            self.model = onnx.load(source) if is_path else onnx.load_from_string(source)
            if not _is_valid(self.model):  # the runtime is then right to refuse it
                recorder.record.is_refused = True
                raise ValueError("ONNX's checker rejects the model")

        def get_inputs(self) -> list[Any]:
            return [
                _described(i) for i in self.model.graph.input if i.name in fed_names(self.model)
            ]

        def get_outputs(self) -> list[Any]:
            return list(map(_described, self.model.graph.output))

        def get_providers(self) -> list[str]:
            return ["CPUExecutionProvider"]

        def run(self, _: None, feed: Mapping[str, Any], *__: Any) -> list[Any]:
            return in_the_reference(recorder, self.model, feed)

    class Session:
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kind = Reference if recorder.options.is_twin else real
            self._inner = _step(recorder, _ORT, "InferenceSession", kind)(*args, **kwargs)

        def __getattr__(self, name: str) -> Any:
            return getattr(self._inner, name)

        def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> list[Any]:
            run = partial(self._inner.run, None, input_feed, run_options)
            names, results = [o.name for o in self.get_outputs()], recorder.call("run", _ORT, run)
            return [results[names.index(name)] for name in output_names or names]

    def session(*args: Any, **kwargs: Any) -> Any:
        """A tool of the runtime's own, such as its quantiser, gets the real one."""
        frames = (frame for frame, _ in traceback.walk_stack(None))
        is_its_own = any(f.f_globals.get("__name__", "").startswith(f"{_ORT}.") for f in frames)
        return (real if recorder.is_busy or is_its_own else Session)(*args, **kwargs)

    yield ort, "InferenceSession", session


def _described(value: onnx.ValueInfoProto) -> Any:
    tensor = value.type.tensor_type
    kind = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
    shape = [d.dim_value if d.HasField("dim_value") else d.dim_param for d in tensor.shape.dim]
    return SimpleNamespace(name=value.name, type=f"tensor({kind})", shape=shape)


def _arrays(result: Any) -> list[Any]:
    several = isinstance(result, Sequence) and type(result).__name__ not in ("Shape", "ShapeTuple")
    items = result if several else [result]
    return [each.numpy() if hasattr(each, "numpy") else np.array(each) for each in items]


def _machine(recorder: Recorder, make: Callable[..., Any]) -> Callable[..., Any]:
    """`make` takes the arguments of Relax's `VirtualMachine`, and gives one."""

    class Machine:
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self._inner, self._inputs, self._outputs = make(*args, **kwargs), (), None

        def __getattr__(self, name: str) -> Any:
            return getattr(self._inner, name)

        def __getitem__(self, name: str) -> Callable[..., Any]:
            function = self._inner[name]
            return lambda *a: recorder.call("run", _TVM, partial(function, *a), shown=_arrays)

        def set_input(self, _: str, *inputs: Any) -> None:
            tensor = import_module("tvm.runtime").tensor
            self._inputs = tuple(tensor(i) if isinstance(i, np.ndarray) else i for i in inputs)

        def invoke_stateful(self, name: str) -> None:
            self._outputs = self[name](*self._inputs)

        def get_outputs(self, _: str) -> Any:
            several = type(self._outputs).__name__ in ("Array", "list")
            return tuple(self._outputs or ()) if several else self._outputs

    return Machine


def _tvm(recorder: Recorder) -> Iterator[Hook]:
    tvm, importer = import_module("tvm"), import_module("tvm.relax.frontend.onnx")
    yield importer, "from_onnx", _step(recorder, _TVM, "from_onnx", importer.from_onnx)
    for owner, name in ((tvm, "compile"), (tvm.relax, "build")):
        yield owner, name, _step(recorder, _TVM, "compiling", getattr(owner, name))
    yield tvm.relax, "VirtualMachine", _machine(recorder, tvm.relax.VirtualMachine)


def _tvm_twin(recorder: Recorder) -> Iterator[Hook]:
    """The importer gives a module that does nothing, for the script's passes to work on."""
    tvm, importer = import_module("tvm"), import_module("tvm.relax.frontend.onnx")
    models: list[onnx.ModelProto] = []

    def from_onnx(model: onnx.ModelProto, *_: Any, **__: Any) -> Any:
        models.append(model)
        builder = tvm.relax.BlockBuilder()
        with builder.function("main", []):
            builder.emit_func_output(tvm.relax.const(0))
        return builder.get()

    def run(model: onnx.ModelProto, *inputs: Any) -> Any:
        feed = dict(zip(fed_names(model), _arrays(list(inputs)), strict=False))
        results = [
            tvm.runtime.tensor(np.array(r, order="C"))
            for r in in_the_reference(recorder, model, feed)
        ]
        return results if len(results) > 1 else results[0]

    yield importer, "from_onnx", _step(recorder, _TVM, "from_onnx", from_onnx)
    for owner, name in ((tvm, "compile"), (tvm.relax, "build")):
        yield owner, name, _step(recorder, _TVM, "compiling", lambda *_, **__: models[-1])
    yield tvm.relax.frontend, "detach_params", lambda module: (module, {"main": []})
    make = lambda model, *_, **__: {"main": partial(run, model)}  # noqa: E731
    yield tvm.relax, "VirtualMachine", _machine(recorder, make)
