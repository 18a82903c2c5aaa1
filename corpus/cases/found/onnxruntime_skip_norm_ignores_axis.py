"""onnxruntime 1.32.0: Add + LayerNormalization gives 0.99998, expected -0.44721183

Project: onnxruntime
Kind: bug
Blame: SkipLayerNormFusion
Cause: A norm over several dims is fused into one over the last
Seen: 1.32.0
Ordinary: yes
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_skip_norm_ignores_axis.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 27]
>
model (float[1,2,2] x0, float[1,2,2] x1) => (float[1,2,2] v1) 
   <float[2] c0 =  {1,1}>
{
   [n0] v0 = Add (x0, x1)
   [n1] v1 = LayerNormalization <axis: int = 1> (v0, c0)
}
""")
inputs = {
    "x0": np.ones((1, 2, 2), np.float32),
    "x1": np.array([[[0.0, 1.0], [2.0, 3.0]]], np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=5.3e-05)
