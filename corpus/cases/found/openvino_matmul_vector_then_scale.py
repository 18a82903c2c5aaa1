"""openvino 2026.5.1: MatMul + Div crashes in build: RuntimeError: END: node: opset1::Multiply v1 (opset1::MatMul n0[0]:f32[1,1], opset1::Constant Constant_171532[0]:f32[1,1]) -> ...

Project: openvino
Kind: bug
Blame: MatMulMultiplyFusion
Cause: A scale that is folded into a constant vector changes the product's shape
Seen: 2026.5.1
Ordinary: yes
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_matmul_vector_then_scale.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float[1,1,2] x0) => (float[1,1] v1) 
   <float[2] c0 =  {1,1}, float c1 =  {2}>
{
   [n0] v0 = MatMul (x0, c0)
   [n1] v1 = Div (v0, c1)
}
""")
inputs = {
    "x0": np.ones((1, 1, 2), np.float32),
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
