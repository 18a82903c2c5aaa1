"""A user's program, written against release be3aded. It uses every public name: never edit it."""

import dataclasses

import torch
from hypothesis import find, given, settings

import compiler
import corpus
import fuzz
import reducer

assert sorted(fuzz.__all__)[:2] == ["check", "programs"] and "Program" in corpus.__all__


def correct(module, example_inputs, dynamic_shapes):
    return module


def refuses(module, example_inputs, dynamic_shapes):
    raise NotImplementedError("nothing yet")


def breaks(module, example_inputs, dynamic_shapes):
    raise ValueError("no registers")


programs = fuzz.programs(
    ops=["tanh", "add", "neg", "mul"],
    exclude_ops=["mul"],
    dtypes=[torch.float32],
    features=["weights", "dynamic", "special"],
    exclude_features=["special"],
    min_ops=2,
    max_ops=4,
    max_elements=64,
)


@settings(deadline=None, max_examples=5, derandomize=True, database=None)
@given(programs)
def agrees(program):
    verdict = fuzz.check(program, correct)
    assert (verdict, verdict.verdict, verdict.is_bug, verdict.detail) == ("ok", "ok", False, "")
    assert fuzz.check(program) == fuzz.check(program, target="llvm,opt=0") == "ok"


def has_tanh(program):
    return any(call.operator == "tanh" for call in program.ops)


agrees()
program = find(programs, has_tanh, settings=settings(derandomize=True, database=None))
assert fuzz.check(program, refuses) == "unsupported"
crash = fuzz.check(program, breaks)
assert crash == "crash" and crash.is_bug and "no registers" in crash.detail

small = reducer.reduce(program=program, still_fails=has_tanh)
assert isinstance(small, corpus.Program) and "x.tanh()" in repr(small)
(call,), (argument,) = small.calls, small.arguments
assert (call.op, call.namespace, call.is_op) == ("aten.tanh.default", "aten", True)
assert (call.args, dict(call.kwargs), call.autocast) == ((*call.refs(),), {}, None)
assert (argument.name, argument.role, argument.dynamic) == (call.args[0].name, "input", ())
assert argument.value() is argument.values[0] and small.outputs[0].name == call.name
assert (small.elements, small.bindings, small.is_dynamic, small.is_onnx) == (1, 1, False, False)
rebuilt = corpus.Program(small.inputs, small.calls, small.outputs)
assert fuzz.check(dataclasses.replace(rebuilt, outputs=small.outputs), correct) == "ok"

model, x = torch.nn.Linear(4, 2).eval(), torch.ones(3, 4)
run = compiler.compile(
    model,
    (x,),
    ({0: torch.export.Dim.DYNAMIC},),
    opt_level=1,
    disable=compiler.PASSES[:1],
    checked=True,
    threads=1,
    vector_bits=128,
)
with torch.no_grad():
    torch.testing.assert_close(run(x[:2]), model(x[:2]))
    backend = torch.compile(model, backend="opsift", options={"opt_level": 0})
    torch.testing.assert_close(backend(x), model(x))
assert run.compilations == 1 and all(run.text(stage) for stage in compiler.STAGES)
for error, attempt in [
    (compiler.ShapeError, lambda: run(torch.ones(3, 5))),
    (compiler.UnsupportedError, lambda: compiler.compile(torch.neg, (x.cfloat(),))),
]:
    try:
        attempt()
    except error:
        continue
    raise AssertionError(f"no {error.__name__}")
