"""openvino 2026.5.1: Pow + If crashes in import: RuntimeError: 'then' and 'else' branches have to have the same number of outputs

Project: openvino
Kind: bug
Blame: ONNX front end: If
Cause: A branch that returns a graph output through `Identity` loses its result
Seen: 2026.5.1
Ordinary: yes
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_branch_returns_outer_value.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float[1] x0, float[1] x1, float[1] x2) => (float[1] v0, float[1] v1) 
   <bool c0 =  {1}>
{
   [n0] v0 = Pow (x0, x1)
   [n1] v1 = If (c0) <then_branch: graph = body () => (float[?] n1_0) {
      n1_0 = Mul (v0, x2)
   }, else_branch: graph = body () => (float[?] n1_1) {
      n1_1 = Identity (v0)
   }>
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1.0], np.float32),
    "x2": np.array([1.0], np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
