"""onnxruntime 1.32.0: Resize (int32, mode=cubic, sizes) crashes in run: Fail: Resize node. utils::IsPrimitiveDataType<T>(dtype_) was false. Tensor type mismatch. T ...

Project: onnxruntime
Kind: bug
Blame: Resize
Cause: The cubic kernel is registered for int32, and writes floats
Seen: 1.32.0
"""

# target: onnxruntime
# The same model and inputs as a file: onnxruntime_cubic_resize_of_integers.onnx
import numpy as np
import onnx
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 19]
>
model (int32[1,1,1,1] x0, int64[4] x1) => (int32[1,1,2,2] v0) {
   [n0] v0 = Resize <mode: string = "cubic"> (x0, "", "", x1)
}
""")
inputs = {
    "x0": np.array([[[[1]]]], np.int32),
    "x1": np.array([1, 1, 2, 2], np.int64),
}

session = ort.InferenceSession(model.SerializeToString())

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

run(*inputs.values())
