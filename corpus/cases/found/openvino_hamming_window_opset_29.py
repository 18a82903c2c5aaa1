"""openvino 2026.5.1: HammingWindow gives 0.0869565, expected 0.08000001

Project: openvino
Kind: limitation
Blame: ONNX front end: HammingWindow
Cause: The window keeps the coefficients of earlier opsets
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_hamming_window_opset_29.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 29]
>
model () => (float[1] v0) 
   <int64 c0 =  {1}>
{
   [n0] v0 = HammingWindow (c0)
}
""")
inputs = {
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=1.9e-06)
