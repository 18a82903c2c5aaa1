"""openvino 2026.5.1: Expand (0-dim) gives shape (1,), expected ()

Project: openvino
Kind: bug
Blame: ONNX front end: Expand
Cause: A scalar that is expanded to an empty shape gets one dim
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_expand_scalar.onnx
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
model (float x0) => (float v0) 
   <int64[0] c0 =  {}>
{
   [n0] v0 = Expand (x0, c0)
}
""")
inputs = {
    "x0": np.array(1.0, np.float32),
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
