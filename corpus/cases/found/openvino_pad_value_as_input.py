"""openvino 2026.5.1: Pad (constant_value) gives 0.0, expected 1.0

Project: openvino
Kind: bug
Blame: CPU plugin: Pad
Cause: A `constant_value` that is an input is ignored, and the padding is 0
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_pad_value_as_input.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 12]
>
model (float[1,1,1] x0, float x1) => (float[3,3,3] v0) 
   <int64[6] c0 =  {1,1,1,1,1,1}>
{
   [n0] v0 = Pad (x0, c0, x1)
}
""")
inputs = {
    "x0": np.array([[[1.0]]], np.float32),
    "x1": np.array(1.0, np.float32),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.4e-07)
