"""openvino 2026.5.1: BitShift (uint8, direction=RIGHT, dynamic size) gives 1, expected 0

Project: openvino
Kind: bug
Blame: CPU plugin: BitwiseRightShift
Cause: A shift that is broadcast along a dynamic dim gives wrong values
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_bit_shift_broadcast.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 14]
>
model (uint8[2,1] x0, uint8[d0,1] x1) => (uint8[?,?] v0) {
   [n0] v0 = BitShift <direction: string = "RIGHT"> (x0, x1)
}
""")
inputs = {
    "x0": np.array([[1], [5]], np.uint8),
    "x1": np.array([[3]], np.uint8),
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
