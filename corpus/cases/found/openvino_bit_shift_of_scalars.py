"""openvino 2026.5.1: BitShift (uint8, 0-dim, direction=LEFT) gives shape (1,), expected ()

Project: openvino
Kind: bug
Blame: CPU plugin: BitwiseLeftShift
Cause: A shift of 0-dim operands gives a vector
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_bit_shift_of_scalars.onnx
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
model (uint8 x0, uint8 x1) => (uint8 v0) {
   [n0] v0 = BitShift <direction: string = "LEFT"> (x0, x1)
}
""")
inputs = {
    "x0": np.array(1, np.uint8),
    "x1": np.array(1, np.uint8),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
