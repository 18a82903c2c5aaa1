"""openvino 2026.5.1: Reshape + Sub (empty tensor) gives shape (0, 1, 2, 3), expected (1, 0, 1, 2, 3)

Project: openvino
Kind: bug
Blame: CPU plugin: Subtract
Cause: An empty result is not broadcast to the rank of a constant operand
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_empty_result_loses_rank.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 21]
>
model (float[0,0,1] x0) => (float[1,0,1,2,3] v1) 
   <int64[4] c0 =  {0,1,2,3}, float[1,1,1,1,1] c1 =  {1}>
{
   [n0] v0 = Reshape (x0, c0)
   [n1] v1 = Sub (v0, c1)
}
""")
inputs = {
    "x0": np.zeros((0, 0, 1), np.float32),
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
