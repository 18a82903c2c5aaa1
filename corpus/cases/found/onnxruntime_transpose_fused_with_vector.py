"""onnxruntime 1.32.0: Transpose + MatMul gives 1.0, expected 2.0

Project: onnxruntime
Kind: bug
Blame: MatMulComputeHelper
Cause: A transpose that is fused into a product with a vector is lost
Seen: 1.32.0
Ordinary: yes
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_transpose_fused_with_vector.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 18]
>
model (float[1,1,2,2] x0) => (float[1,1,2] v1) 
   <float[2] c0 =  {1,1}>
{
   [n0] v0 = Transpose <perm: ints = [0, 1, 3, 2]> (x0)
   [n1] v1 = MatMul (v0, c0)
}
""")
inputs = {
    "x0": np.array([[[[0.0, 1.0], [2.0, 3.0]]]], np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=7.6e-06)
