"""openvino 2026.5.1: MaxPool (storage_order, strides) gives 2, expected 4

Project: openvino
Kind: bug
Blame: ONNX front end: MaxPool
Cause: `storage_order=1` transposes the tensor of indices, instead of counting them by columns
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_max_pool_storage_order.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (float[1,1,2,3] x0) => (int64[1,1,1,1] v1) {
   [n0] v0, v1 = MaxPool <kernel_shape: ints = [1, 3], strides: ints = [3, 2], storage_order: int = 1> (x0)
}
""")
inputs = {
    "x0": np.arange(6).astype(np.float32).reshape(1, 1, 2, 3),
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
