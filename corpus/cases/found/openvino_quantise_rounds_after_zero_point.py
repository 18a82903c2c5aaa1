"""openvino 2026.5.1: QuantizeLinear (y_zero_point) gives 6, expected 5

Project: openvino
Kind: bug
Blame: ONNX front end: QuantizeLinear
Cause: Ties are rounded after the zero point is added, so an odd one turns them the wrong way
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_quantise_rounds_after_zero_point.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float[2,1,2,1] x0) => (int8[2,1,2,1] v0) 
   <float c0 =  {1}, int8 c1 =  {1}>
{
   [n0] v0 = QuantizeLinear (x0, c0, c1)
}
""")
inputs = {
    "x0": np.array([[[[0.0], [0.0]]], [[[3.7], [4.5]]]], np.float32),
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
np.testing.assert_array_equal(actual, expected)
