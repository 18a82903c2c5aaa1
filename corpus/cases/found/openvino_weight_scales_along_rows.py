"""openvino 2026.5.1: DequantizeLinear + MatMul (int8) gives 0.0, expected 6.0

Project: openvino
Kind: bug
Blame: CPU plugin: FullyConnected
Cause: Weights with a scale for each row are dequantised wrongly inside a product
Seen: 2026.5.1
Ordinary: yes
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_weight_scales_along_rows.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 19]
>
model (float[1,4] x0) => (float[1,2] v1) 
   <int8[4,2] c0 =  {1,1,1,1,1,1,1,1}, float[4] c1 =  {0,1,2,3}>
{
   [n0] v0 = DequantizeLinear <axis: int = 0> (c0, c1)
   [n1] v1 = MatMul (x0, v0)
}
""")
inputs = {
    "x0": np.ones((1, 4), np.float32),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=0.0045)
