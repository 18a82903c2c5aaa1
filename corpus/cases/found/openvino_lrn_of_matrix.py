"""openvino 2026.5.1: LRN (bias) gives 1000.0, expected 31.387663

Project: openvino
Kind: doubtful
Blame: CPU plugin: LRN
Cause: `LRN` of an input without spatial dims is wrong
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_lrn_of_matrix.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 22]
>
model (float[1,1] x0) => (float[1,1] v0) {
   [n0] v0 = LRN <bias: float = 0.01, size: int = 1> (x0)
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=0.00013)
