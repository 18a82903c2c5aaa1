"""openvino 2026.5.1: Gather (empty tensor) crashes in build: the process died (SIGFPE)

Project: openvino
Kind: bug
Blame: CPU plugin: Gather
Cause: Gathering from a tensor with an empty dim divides by zero, and the process dies
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_gather_of_empty.onnx
import numpy as np
import onnx
import faulthandler
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 19]
>
model (float[1,0,1] x0, int64 x1) => (float[0,1] v0) {
   [n0] v0 = Gather (x0, x1)
}
""")
inputs = {
    "x0": np.zeros((1, 0, 1), np.float32),
    "x1": np.array(0, np.int64),
}

faulthandler.enable()
converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
