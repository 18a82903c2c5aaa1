"""openvino 2026.5.1: Compress crashes in import: RuntimeError: Accessing out-of-range dimension

Project: openvino
Kind: bug
Blame: ONNX front end: Compress
Cause: Without an axis, flattening a vector reads a dim that it lacks
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_compress_vector.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (float[1] x0, bool[1] x1) => (float[1] v0) {
   [n0] v0 = Compress (x0, x1)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([True], bool),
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
