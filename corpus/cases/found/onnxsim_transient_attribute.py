"""onnxsim 0.8.1: Gather (int64) crashes the pass: RuntimeError: Unrecognized attribute: onnxsim_transient_constant for operator Constant

Project: onnxsim
Kind: bug
Blame: constant folding
Cause: In opset 29, a private attribute stays on folded constants, and the checker refuses it
Seen: 0.8.1
Ordinary: yes
"""

# target: onnxsim
# The same model and inputs as a file: onnxsim_transient_attribute.onnx
import numpy as np
import onnx
import copy
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
import onnxsim

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 29]
>
model () => (int64[1] v0) 
   <int64[1] c0 =  {1}, int64[1] c1 =  {0}>
{
   [n0] v0 = Gather (c0, c1)
}
""")
inputs = {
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
