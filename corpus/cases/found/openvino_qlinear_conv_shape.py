"""openvino 2026.5.1: QLinearConv (int8, pads, strides) gives shape (1, 1, 4, 5), expected (1, 1, 2, 3)

Project: openvino
Kind: bug
Blame: Convolution
Cause: A convolution with a kernel of one element, strides and pads gives the shape of a stride of 1
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_qlinear_conv_shape.onnx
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
model (int8[1,1,1,1] x0) => (int8[1,1,2,3] v0) 
   <float c0 =  {1}, int8 c1 =  {1}, int8[1,1,1,1] c2 =  {1}, float c3 =  {1}, int8 c4 =  {1}, float c5 =  {1}, int8 c6 =  {1}>
{
   [n0] v0 = QLinearConv <strides: ints = [2, 2], pads: ints = [1, 2, 2, 2]> (x0, c0, c1, c2, c3, c4, c5, c6)
}
""")
inputs = {
    "x0": np.array([[[[1]]]], np.int8),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
