"""onnx:later_faults:imports: Floor (0-dim) gives 102.0, expected 101.0"""

# target: onnx:later_faults:imports
# The same model and inputs as a file: repro.onnx
import numpy as np
import onnx
import copy
import sys
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float x0) => (float v0) {
   [n0] v0 = Floor (x0)
}
""")
inputs = {
    "x0": np.array(101.4, np.float32),
}

sys.path.insert(0, ".")
from later_faults import imports as target
built = target(copy.deepcopy(model))

def run(*arrays):
    return built(dict(zip([i.name for i in model.graph.input], arrays)))

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.4e-05)
