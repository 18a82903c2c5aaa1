"""onnxruntime 1.32.0: QuantizeLinear + DequantizeLinear (int8, x_zero_point, y_zero_point) gives 1.0, expected 0.0

Project: onnxruntime
Kind: doubtful
Blame: DoubleQDQPairsRemover
Cause: Two quantise and dequantise pairs become one with another scale
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_qdq_pairs_merged.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float[1] x0) => (float[1] v3) 
   <float c0 =  {2}, int8 c1 =  {1}, float c2 =  {1}, int8 c3 =  {1}>
{
   [n0] v0 = QuantizeLinear (x0, c0, c1)
   [n1] v1 = DequantizeLinear (v0, c0, c1)
   [n2] v2 = QuantizeLinear (v1, c2, c3)
   [n3] v3 = DequantizeLinear (v2, c2, c3)
}
""")
inputs = {
    "x0": np.array([0.75], np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=0.00041)
