"""onnxruntime 1.32.0: Relu + Clip (int64, 0-dim, min) crashes in build: Fail: Exception during initialization: Unexpected data type for Clip 'min' input of 7

Project: onnxruntime
Kind: bug
Blame: FuseReluClip
Cause: Fusing `Relu` into `Clip` raises for a bound of int64 or float64
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_relu_fused_into_clip.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (int64 x0) => (int64 v1) 
   <int64 c0 =  {1}>
{
   [n0] v0 = Relu (x0)
   [n1] v1 = Clip (v0, c0)
}
""")
inputs = {
    "x0": np.array(1, np.int64),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
