"""onnxsim 0.8.1: SequenceConstruct + SequenceAt is made invalid: AssertionError: it has a new input: ['x0', 'v1', 'x2']

Project: onnxsim
Kind: bug
Blame: SequenceAt of SequenceConstruct
Cause: An input that becomes an output is given the output's name
Seen: 0.8.1
"""

# target: onnxsim
# The same model and inputs as a file: onnxsim_input_renamed.onnx
import numpy as np
import onnx
import copy
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
import onnxsim

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float[1] x0, float[1] x1, float[1] x2) => (float[1] v1) 
   <int64 c0 =  {1}>
{
   [n0] v0 = SequenceConstruct (x0, x1, x2)
   [n1] v1 = SequenceAt (v0, c0)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1.0], np.float32),
    "x2": np.array([1.0], np.float32),
}

def rewrite(model):
    return onnxsim.simplify(model)[0]

given = copy.deepcopy(model)
rewritten = rewrite(given) or given
onnx.checker.check_model(rewritten, full_check=True)

def types(values):
    tensors = {each.name: each.type.tensor_type for each in values}
    return {n: (t.elem_type, [d.dim_value for d in t.shape.dim]) for n, t in tensors.items()}

def ends(graph):
    held = {each.name for each in graph.initializer}
    return types(each for each in graph.input if each.name not in held), types(graph.output)

(takes, gives), (now_takes, now_gives) = ends(model.graph), ends(rewritten.graph)
assert now_takes.keys() <= takes.keys(), f"it has a new input: {[*now_takes]}"
assert now_takes.keys() >= takes.keys(), f"an input is gone: {[*now_takes]}"
kept = all(now_takes[name] in (takes[name], gives.get(name)) for name in takes)
assert kept, f"an input has another type or size: {now_takes}"
assert [*now_gives] == [*gives], f"its outputs are other ones: {[*now_gives]}"
settings = ort.SessionOptions()
settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
session = ort.InferenceSession(rewritten.SerializeToString(), settings)

def run(*arrays):
    results = session.run(None, dict(zip(takes, arrays)))
    for name, result in zip(gives, results):
        sizes = zip(gives[name][1], now_gives[name][1], result.shape)
        assert all(old or new in (0, n) for old, new, n in sizes), "an output's size is frozen"
    return results

run(*inputs.values())
