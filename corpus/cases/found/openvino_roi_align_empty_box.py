"""openvino 2026.5.1: RoiAlign (float32, mixed dtypes) gives 1.0, expected 0.0

Project: openvino
Kind: doubtful
Blame: CPU plugin: ROIAlign
Cause: A box without area reads a value, where the reference gives 0
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_roi_align_empty_box.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 18]
>
model (float[2,1,1,1] x0) => (float[1,1,1,1] v0) 
   <float[1,4] c0 =  {0,0,0,0}, int64[1] c1 =  {1}>
{
   [n0] v0 = RoiAlign (x0, c0, c1)
}
""")
inputs = {
    "x0": np.ones((2, 1, 1, 1), np.float32),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.9e-06)
