"""onnx:later_faults:imports: Floor gives 1.0, expected 0.0"""

# target: onnx:later_faults:imports
# The same model and inputs as a file: repro.onnx
import numpy as np
import onnx
import copy
import sys
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 21]
>
model (float[1] x0) => (float[1] v0) {
   [n0] v0 = Floor (x0)
}
""")
inputs = {
    "x0": np.array([0.8], np.float32),
}

sys.path.insert(0, ".")
from later_faults import imports as target
built = target(copy.deepcopy(model))

def run(*arrays):
    return built(dict(zip([i.name for i in model.graph.input], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.8e-45)
