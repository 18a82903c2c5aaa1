"""onnxruntime 1.32.0: AveragePool (auto_pad=SAME_LOWER, dilations, strides) gives shape (1, 1, 0), expected (1, 1, 1)

Project: onnxruntime
Kind: bug
Blame: PoolAttributes::ComputeOutputSize
Cause: `auto_pad` leaves out the dilation, so the result is too small
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_same_padding_dilated_pool.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 22]
>
model (float[1,1,1] x0) => (float[1,1,1] v0) {
   [y] v0 = AveragePool <auto_pad: string = "SAME_LOWER", dilations: ints = [2], kernel_shape: ints = [3], strides: ints = [2]> (x0)
}
""")
inputs = {
    "x0": np.array([[[1.0]]], np.float32),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
