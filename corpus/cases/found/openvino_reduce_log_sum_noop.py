"""openvino 2026.5.1: ReduceLogSum (0-dim, noop_with_empty_axes) gives 1.0, expected 0.0

Project: openvino
Kind: bug
Blame: ReduceLogSum
Cause: For a 0-dim input with `noop_with_empty_axes`, the result is the input and not its logarithm
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_reduce_log_sum_noop.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 12,
   opset_import: ["" : 24]
>
model (float x0) => (float v0) {
   [n0] v0 = ReduceLogSum <noop_with_empty_axes: int = 1> (x0)
}
""")
inputs = {
    "x0": np.array(1.0, np.float32),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.5e-06)
