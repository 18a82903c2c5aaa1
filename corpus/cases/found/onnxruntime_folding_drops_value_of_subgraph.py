"""onnxruntime 1.32.0: Pow + Shape + If crashes in build: InvalidArgument: Invalid model. Node input 'v0' is not a graph input, initializer, or output of a previous node.

Project: onnxruntime
Kind: bug
Blame: ConstantFolding
Cause: Once its `Shape` is folded, a node is removed although a branch of `If` still reads it
Seen: 1.32.0
Ordinary: yes
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_folding_drops_value_of_subgraph.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 14]
>
model (float[1] x0, float[1] x1) => (int64[4] v1, float[1,1,1,1] v2) 
   <float[1,1,1,1] c0 =  {1}, bool c1 =  {1}, float c2 =  {1}>
{
   [n0] v0 = Pow (x0, c0)
   [n1] v1 = Shape (v0)
   [n2] v2 = If (c1) <then_branch: graph = body () => (float[?,?,?,?] n2_0) {
      n2_0 = Mul (x1, v0)
   }, else_branch: graph = body () => (float[?,?,?,?] n2_1) {
      n2_1 = Clip (v0, "", c2)
   }>
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1.0], np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
