"""openvino 2026.5.1: Pow + Mul + Add + Tanh gives shape (1,), expected (1, 1)

Project: openvino
Kind: bug
Blame: GeluFusion
Cause: A constant of higher rank no longer broadcasts the result once the chain is fused
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_gelu_fusion_loses_rank.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float[1] x0) => (float[1,1] v7) 
   <float c0 =  {3}, float[1] c1 =  {0.044708252}, float c2 =  {0.8}, float[1] c3 =  {1}, float[1,1] c4 =  {0.5}>
{
   [n0] v0 = Pow (x0, c0)
   [n1] v1 = Mul (v0, c1)
   [n2] v2 = Add (x0, v1)
   [n3] v3 = Mul (v2, c2)
   [n4] v4 = Tanh (v3)
   [n5] v5 = Add (v4, c3)
   [n6] v6 = Mul (x0, c4)
   [n7] v7 = Mul (v5, v6)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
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
