"""onnxruntime 1.32.0: Shrink (float64) gives -2.299999952316284, expected -2.3

Project: onnxruntime
Kind: bug
Blame: Shrink
Cause: `Shrink` of float64 computes in float32
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_shrink_in_float32.onnx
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
model (double[2,1] x0) => (double[2,1] v0) {
   [n0] v0 = Shrink (x0)
}
""")
inputs = {
    "x0": np.array([[0.0], [-2.3]], np.float64),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=1.6e-14)
