"""openvino 2026.5.1: Mul + ReduceMean + ... + Div gives shape (1, 1, 1, 1), expected (1, 1, 1, 1, 1)

Project: openvino
Kind: bug
Blame: RMSFusion
Cause: An epsilon of higher rank no longer broadcasts the result once the norm is fused
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_rms_fusion_loses_rank.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (float[1,1,1,1] x0) => (float[1,1,1,1,1] v4) 
   <float[1,1,1,1,1] c0 =  {1}>
{
   [n0] v0 = Mul (x0, x0)
   [n1] v1 = ReduceMean <axes: ints = [3]> (v0)
   [n2] v2 = Add (v1, c0)
   [n3] v3 = Sqrt (v2)
   [n4] v4 = Div (x0, v3)
}
""")
inputs = {
    "x0": np.array([[[[1.0]]]], np.float32),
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
assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
