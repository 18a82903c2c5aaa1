"""openvino 2026.5.1: DepthToSpace + If gives 1.0, expected -0.23840582

Project: openvino
Kind: bug
Blame: CPU plugin: If
Cause: A branch gives a wrong value when it reads the result of a `DepthToSpace` that does nothing
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_if_with_identity_input.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 12]
>
model (float[1,1,1,1] x0, bool x1) => (float[1,1,1,1] v0, float[1,1,1,1] v1) 
   <float[1] c0 =  {1}, float[1] c1 =  {1}>
{
   [n0] v0 = DepthToSpace <blocksize: int = 1> (x0)
   [n1] v1 = If (x1) <then_branch: graph = body () => (float[?,?,?,?] n1_0) {
      n1_1 = Tanh (v0)
      n1_0 = Sub (n1_1, c0)
   }, else_branch: graph = body () => (float[?,?,?,?] n1_2) {
      n1_3 = Sub (v0, c1)
      n1_2 = Neg (n1_3)
   }>
}
""")
inputs = {
    "x0": np.array([[[[1.0]]]], np.float32),
    "x1": np.array(True, bool),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[1]
actual = run(*inputs.values())[1]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=9.7e-07)
