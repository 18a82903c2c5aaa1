"""openvino 2026.5.1: Unique (int8) gives 1, expected 0

Project: openvino
Kind: bug
Blame: CPU plugin: Unique
Cause: `Unique` along an axis gives the indices of its slices in the wrong order
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_unique_axis_order.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 15]
>
model (int8[2,2] x0) => (int64[2] v1) {
   [n0] v0, v1, v2 = Unique <axis: int = 1> (x0)
}
""")
inputs = {
    "x0": np.array([[5, -3], [-4, 2]], np.int8),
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
