"""onnxslim 0.1.99: Constant + BatchNormalization (value_floats) is made invalid: InferenceError: [ShapeInferenceError] (op_type:BatchNormalization, node name: n1): scale has ...

Project: onnxslim
Kind: bug
Blame: constant folding
Cause: A `Constant` that holds `value_float` or `value_floats` becomes a tensor of the wrong rank
Seen: 0.1.99
Ordinary: yes
"""

# target: onnxslim
# The same model and inputs as a file: onnxslim_constant_rank.onnx
import numpy as np
import onnx
import copy
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
import onnxslim

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (float[1] x0) => (float[1] v1) 
   <float[1] c0 =  {1}, float[1] c1 =  {1}, float[1] c2 =  {1}>
{
   [n0] v0 = Constant <value_floats: floats = [-2.54]> ()
   [n1] v1 = BatchNormalization (x0, v0, c0, c1, c2)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
}

def rewrite(model):
    return onnxslim.slim(model)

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
