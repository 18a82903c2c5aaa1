"""openvino 2026.5.1: RNN (hidden_size) gives 0.7615942, expected 0.9640276

Project: openvino
Kind: bug
Blame: CPU plugin: RNN
Cause: Of two `RNN` nodes, the one whose weights are an input gives wrong values
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_two_rnns_share_weights.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 25]
>
model (float[2,2,1] x0, float[1,2,1] x1) => (float[2,1,2,2] v0, float[2,1,2,2] v1) 
   <float[1,2,1] c0 =  {1,1}, float[1,2,2] c1 =  {1,1,1,1}, float[1,2,2] c2 =  {1,1,1,1}>
{
   [n0] v0 = RNN <hidden_size: int = 2> (x0, c0, c1)
   [n1] v1 = RNN <hidden_size: int = 2> (x0, x1, c2)
}
""")
inputs = {
    "x0": np.array([[[0.0], [1.0]], [[2.0], [3.0]]], np.float32),
    "x1": np.ones((1, 2, 1), np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[1]
actual = run(*inputs.values())[1]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=3e-06)
