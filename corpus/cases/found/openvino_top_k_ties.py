"""openvino 2026.5.1: TopK gives 11, expected 8

Project: openvino
Kind: doubtful
Blame: ONNX front end: TopK
Cause: Equal values do not come in the order of their indices, which ONNX asks for. A fix was reverted
Known: https://github.com/openvinotoolkit/openvino/pull/33199
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_top_k_ties.onnx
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
model (float[1,15,1,1] x0) => (int64[1,15,1,1] v1) 
   <int64[1] c0 =  {15}>
{
   [n0] v0, v1 = TopK <axis: int = 1> (x0, c0)
}
""")
inputs = {
    "x0": np.array([[[[-32.0]], [[-3.0]], [[-83.0]], [[-14.0]], [[-55.0]], [[-92.0]], [[-30.0]],
        [[-44.0]], [[0.0]], [[0.0]], [[0.0]], [[0.0]], [[0.0]], [[0.0]], [[0.0]]]], np.float32),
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
np.testing.assert_array_equal(actual, expected)
