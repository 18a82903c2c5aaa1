"""A Cast to the same type, before a product with 1 / 1, should load. microsoft/onnxruntime#32416."""

import numpy as np
import onnx.parser
import onnxruntime as ort

model = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 18]>
same (float[3] x) => (float[3] out) <float one = {1.0}, float unit = {1.0}> {
    mid = Cast <to = 1> (x)
    factor = Div(one, unit)
    out = Mul(mid, factor)
}
""")
x = np.float32([1, 2, 3])
(out,) = ort.InferenceSession(model.SerializeToString()).run(None, {"x": x})
np.testing.assert_allclose(out, x)
