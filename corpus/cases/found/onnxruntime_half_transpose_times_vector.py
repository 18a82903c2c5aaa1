"""onnxruntime 1.32.0: Transpose + MatMul (float16) crashes in build: the process died (SIGSEGV)

Project: onnxruntime
Kind: bug
Blame: MatmulTransposeFusion
Cause: A float16 product of a constant vector with a transpose ends in a segmentation fault while the session is built
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_half_transpose_times_vector.onnx
import numpy as np
import onnx
import faulthandler
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float16[1,1,1] x0) => (float16[1,1] v1) 
   <float16[1] c0 =  {15360}>
{
   [n0] v0 = Transpose <perm: ints = [1, 2, 0]> (x0)
   [n1] v1 = MatMul (c0, v0)
}
""")
inputs = {
    "x0": np.array([[[1.0]]], np.float16),
}

faulthandler.enable()
session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
