"""openvino 2026.5.1: Celu (float16) crashes in import: RuntimeError: Arguments do not have the same element type (arg0 element type: f16, arg1 element type: f32).

Project: openvino
Kind: limitation
Blame: ONNX front end: Celu
Cause: `Celu` of float16, which is new in opset 28, is built with a float32 constant
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_half_celu.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 28]
>
model (float16[1] x0) => (float16[1] v0) {
   [Y] v0 = Celu (x0)
}
""")
inputs = {
    "x0": np.array([1.0], np.float16),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
