"""tvm 0.27.0.post1: IsInf (detect_positive, NaN or infinite input) gives True, expected False

Project: tvm
Kind: bug
Blame: IsInf
Cause: `detect_positive` and `detect_negative` are ignored
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_is_inf_signs.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float[3] x0) => (bool[3] v0) {
   [y] v0 = IsInf <detect_positive: int = 0> (x0)
}
""")
inputs = {
    "x0": np.array([0.0, 0.0, np.inf], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
np.testing.assert_array_equal(actual, expected)
