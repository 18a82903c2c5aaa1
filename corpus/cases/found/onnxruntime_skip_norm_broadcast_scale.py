"""onnxruntime 1.32.0: Add + LayerNormalization crashes in run: InvalidArgument: SkipLayerNormalization node. Last dimension of gamma and input does not match

Project: onnxruntime
Kind: bug
Blame: SkipLayerNormFusion
Cause: A scale that broadcasts is fused into a kernel that needs it whole
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_skip_norm_broadcast_scale.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 27]
>
model (float[1,2,2] x0, float[1,2,2] x1) => (float[1,2,2] v1) 
   <float[1] c0 =  {1}>
{
   [n0] v0 = Add (x0, x1)
   [n1] v1 = LayerNormalization (v0, c0)
}
""")
inputs = {
    "x0": np.ones((1, 2, 2), np.float32),
    "x1": np.ones((1, 2, 2), np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
