"""onnxoptimizer 0.4.2: Transpose + Greater crashes the pass: RuntimeError: pass.h:250: tryReplacingAllUsesWith: Assertion `oldNode->outputs().size() == newNode->outputs().size()` ...

Project: onnxoptimizer
Kind: bug
Blame: fuse_consecutive_transposes
Cause: Two transposes without `perm` are replaced by the node of their operand, and not by the operand
Seen: 0.4.2
Ordinary: yes
"""

# target: onnxoptimizer
# The same model and inputs as a file: onnxoptimizer_transposes_without_perm.onnx
import numpy as np
import onnx
import copy
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
import onnxoptimizer

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (float[1] x0, float[1] x1) => (bool[1] v2) {
   [n0] v0 = Transpose (x0)
   [n1] v1 = Transpose (v0)
   [n2] v2 = Greater (x1, v1)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1.0], np.float32),
}

def rewrite(model):
    return onnxoptimizer.optimize(model)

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
