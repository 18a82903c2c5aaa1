"""openvino 2026.5.1: Slice crashes in run: the process died (SIGSEGV)

Project: openvino
Kind: bug
Blame: CPU plugin: Slice
Cause: `Slice` with `axes` as an input ends in a segmentation fault
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_slice_axes_as_input.onnx
import numpy as np
import onnx
import faulthandler
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float[1] x0, int64[1] x1) => (float[1] v0) 
   <int64[1] c0 =  {0}, int64[1] c1 =  {1}>
{
   [n0] v0 = Slice (x0, c0, c1, x1)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([0], np.int64),
}

faulthandler.enable()
converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
