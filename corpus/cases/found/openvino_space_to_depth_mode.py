"""openvino 2026.5.1: SpaceToDepth (mode=CRD) gives 4.0, expected 1.0

Project: openvino
Kind: limitation
Blame: ONNX front end: SpaceToDepth
Cause: `mode`, which is new in opset 28, is ignored
Seen: 2026.5.1
"""

# target: openvino,frontend=onnx
# The same model and inputs as a file: openvino_space_to_depth_mode.onnx
import numpy as np
import onnx
import sys
sys.modules["openvino_telemetry"] = None
import openvino as ov
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 28]
>
model (float[1,2,2,2] x0) => (float[1,8,1,1] v0) {
   [y] v0 = SpaceToDepth <blocksize: int = 2, mode: string = "CRD"> (x0)
}
""")
inputs = {
    "x0": np.arange(8).astype(np.float32).reshape(1, 2, 2, 2),
}

converted = ov.Core().read_model(model.SerializeToString())
settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
            "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
built = ov.Core().compile_model(converted, "CPU", settings)

def run(*arrays):
    request = built.create_infer_request()
    request.infer([ov.Tensor(a.copy()) for a in arrays])
    return [each.data.copy() for each in request.output_tensors]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=1.7e-06)
