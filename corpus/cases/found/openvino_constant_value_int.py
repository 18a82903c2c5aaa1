"""openvino 2026.5.1: Constant (int64, value_int) crashes in import: RuntimeError: Any was not initialized.

Project: openvino
Kind: bug
Blame: ONNX front end: Constant
Cause: In opset 12, `value_int` is read as a tensor
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_constant_value_int.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 12]
>
model () => (int64 v0) {
   [n0] v0 = Constant <value_int: int = 3> ()
}
""")
inputs = {
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
