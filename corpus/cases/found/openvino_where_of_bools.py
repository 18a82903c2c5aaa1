"""openvino 2026.5.1: Where (bool) crashes in build: RuntimeError: Argument 1 and 2 element types must match.

Project: openvino
Kind: bug
Blame: Select
Cause: `Where` of bools, whose condition is also a branch, leaves its operands with two types
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_where_of_bools.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 6,
   opset_import: ["" : 11]
>
model (bool[1] x0, bool[1] x1) => (bool[1] v0) {
   [n0] v0 = Where (x0, x0, x1)
}
""")
inputs = {
    "x0": np.array([True], bool),
    "x1": np.array([True], bool),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
