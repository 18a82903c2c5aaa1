"""openvino 2026.5.1: Slice (huge argument, negative steps, steps) gives shape (1, 1, 0, 1, 1), expected (1, 1, 1, 1, 1)

Project: openvino
Kind: limitation
Blame: CPU plugin: Slice
Cause: A run-time bound beyond 32 bits is narrowed
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_slice_end_beyond_int32.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 18]
>
model (float[1,1,1,1,1] x0, int64[5] x1) => (float[1,1,1,1,1] v0) 
   <int64[5] c0 =  {0,0,0,0,0}, int64[5] c1 =  {1,3,3,-1,1}>
{
   [n0] v0 = Slice (x0, c0, x1, "", c1)
}
""")
inputs = {
    "x0": np.array([[[[[1.0]]]]], np.float32),
    "x1": np.array([2, 4, 9223372036854775807, -4294967298, 2147483647], np.int64),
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
