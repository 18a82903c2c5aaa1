"""onnxruntime 1.32.0: Transpose + Pad crashes in run: InvalidArgument: Gather node. indices element out of data bounds, idx=2 must be within the inclusive range [-2,1]

Project: onnxruntime
Kind: bug
Blame: TransposeOptimizer
Cause: A transpose is pushed through `Pad` without regard to its `axes`
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_transpose_pushed_through_pad.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 19]
>
model (float[1,1,2] x0) => (float[1,4,1] v2) 
   <int64[2] c0 =  {1,1}, int64[1] c1 =  {1}>
{
   [n0] v0 = Transpose <perm: ints = [1, 2, 0]> (x0)
   [n1] v1 = Pad (v0, c0, "", c1)
   [n2] v2 = Transpose (v1)
}
""")
inputs = {
    "x0": np.ones((1, 1, 2), np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
