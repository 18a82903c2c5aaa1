"""onnxscript 0.7.2: Softmax gives 1.0, expected 0.5

Project: onnxscript
Kind: bug
Blame: constant folding
Cause: A `Softmax` of opset 11 is folded with the meaning of opset 13
Seen: 0.7.2
"""

# target: onnxscript
# The same model and inputs as a file: onnxscript_softmax_in_old_opset.onnx
import numpy as np
import onnx
import copy
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort
import onnxscript.optimizer

model = onnx.parser.parse_model("""
<
   ir_version: 6,
   opset_import: ["" : 11]
>
model () => (float[1,2,1] v0) 
   <float[1,2,1] c0 =  {1,1}>
{
   [n0] v0 = Softmax (c0)
}
""")
inputs = {
}

def rewrite(model):
    return onnxscript.optimizer.optimize(model)

given = copy.deepcopy(model)
rewritten = rewrite(given) or given
settings = ort.SessionOptions()
settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
session = ort.InferenceSession(rewritten.SerializeToString(), settings)

def run(*arrays):
    return session.run(None, dict(zip([i.name for i in model.graph.input], arrays)))

reference = ort.InferenceSession(model.SerializeToString(), settings)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=2.7e-05)
