"""openvino 2026.5.1: Split (negative dim) crashes in import: RuntimeError: Dimension of data input shape along 'axis': 129 must be evenly divisible by 'num_splits' attribute valu...

Project: openvino
Kind: bug
Blame: ONNX front end: Split
Cause: With `num_outputs`, a last piece that is smaller is refused
Seen: 2026.5.1
Ordinary: yes
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_split_uneven.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 27]
>
model (float[129,1] x0) => (float[64,1] v1) {
   [n0] v0, v1 = Split <num_outputs: int = 2, axis: int = -2> (x0)
}
""")
inputs = {
    "x0": np.ones((129, 1), np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
