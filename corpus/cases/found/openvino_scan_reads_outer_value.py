"""openvino 2026.5.1: Scan crashes in import: RuntimeError: v0 Number of Scan node inputs (2) is less than required (3) based on body graph parameters and in_offset

Project: openvino
Kind: bug
Blame: ONNX front end: Scan
Cause: A value that the body reads from outside is counted as a missing input
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_scan_reads_outer_value.onnx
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
model (float[1,1] x0, float x1) => (float[1,1] v1) 
   <float[1] c0 =  {1}>
{
   [n0] v0, v1 = Scan (c0, x0) <body: graph = body (float[?] n0_0, float[?] n0_1) => (float[?] n0_2, float[?] n0_3) {
      n0_2 = Max (n0_0, n0_1)
      n0_3 = Add (n0_2, x1)
   }, num_scan_inputs: int = 1>
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float32),
    "x1": np.array(1.0, np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
