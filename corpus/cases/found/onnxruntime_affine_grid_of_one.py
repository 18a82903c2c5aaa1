"""onnxruntime 1.32.0: AffineGrid (float16) crashes in run: Fail: If node. Split node. IsAxisInRange(axis, tensor_rank) was false. axis 1 is not in valid range [-1,0]

Project: onnx
Kind: bug
Blame: AffineGrid
Cause: The op's own function body squeezes a batch of one away, and then fails
Seen: 1.24.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_affine_grid_of_one.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float16[1,2,3] x0) => (float16[1,1,1,2] v0) 
   <int64[4] c0 =  {1,1,1,1}>
{
   [n0] v0 = AffineGrid (x0, c0)
}
""")
inputs = {
    "x0": np.ones((1, 2, 3), np.float16),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
