"""onnxruntime 1.32.0: DequantizeLinear + Transpose (int8, x_zero_point) crashes in build: Fail: Node (v1_q) Op (QuantizeLinear) [TypeInferenceError] output_dtype INT8 does not mat...

Project: onnxruntime
Kind: bug
Blame: QDQS8ToU8Transformer
Cause: A zero point is changed to uint8, and the node's `output_dtype` stays int8
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_qdq_output_dtype_kept.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 21]
>
model (int8[1] x0) => (float[1] v1) 
   <float c0 =  {1}, int8 c1 =  {1}>
{
   [n0] v0 = DequantizeLinear (x0, c0, c1)
   [n1] v1 = Transpose (v0)
}
""")
inputs = {
    "x0": np.array([1], np.int8),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
