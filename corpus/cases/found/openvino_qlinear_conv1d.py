"""openvino 2026.5.1: QLinearConv (uint8) crashes in build: RuntimeError: No suitable implementations.This may indicate that the provided memory descriptors are not compatible wit...

Project: openvino
Kind: doubtful
Blame: CPU plugin: Convolution
Cause: No kernel is found for a quantised convolution of one dim with zero points
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_qlinear_conv1d.onnx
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
model (uint8[1,1,1] x0) => (uint8[1,1,1] v0) 
   <float c0 =  {1}, uint8 c1 =  {1}, uint8[1,1,1] c2 =  {1}, float c3 =  {1}, uint8 c4 =  {0}, float c5 =  {1}, uint8 c6 =  {1}>
{
   [n0] v0 = QLinearConv (x0, c0, c1, c2, c3, c4, c5, c6)
}
""")
inputs = {
    "x0": np.array([[[1]]], np.uint8),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
