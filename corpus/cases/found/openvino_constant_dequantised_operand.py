"""openvino 2026.5.1: QuantizeLinear + DequantizeLinear + Add (uint8) crashes in build: RuntimeError: END: node: opset1::Add v4 (opset1::Multiply n1[0]:f32[2], opset1::Multiply n3...

Project: openvino
Kind: bug
Blame: low-precision AddTransformation
Cause: The pass reads an input of a dequantised operand that has been folded to a constant
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_constant_dequantised_operand.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 25]
>
model (float[2] x0) => (float[2] v4) 
   <float c0 =  {1}, float c1 =  {1}, float[2] c2 =  {1,1}, float c3 =  {1}>
{
   [n0] v0 = QuantizeLinear (x0, c0)
   [n1] v1 = DequantizeLinear (v0, c1)
   [n2] v2 = QuantizeLinear (c2, c3)
   [n3] v3 = DequantizeLinear (v2, c3)
   [n4] v4 = Add (v1, v3)
}
""")
inputs = {
    "x0": np.ones((2,), np.float32),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

run(*inputs.values())
