"""onnxruntime 1.32.0: Div + Mul (int64, 0-dim) gives 1, expected 0

Project: onnxruntime
Kind: bug
Blame: DivMulFusion
Cause: `(1 / x) * y` becomes `y / x` for integers too
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_integer_reciprocal_fused.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (int64[1] x0, int64[1] x1) => (int64[1] v1) 
   <int64 c0 =  {1}>
{
   [n0] v0 = Div (c0, x0)
   [n1] v1 = Mul (v0, x1)
}
""")
inputs = {
    "x0": np.array([2], np.int64),
    "x1": np.array([2], np.int64),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_array_equal(actual, expected)
