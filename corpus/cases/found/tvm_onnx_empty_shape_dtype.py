"""tvm 0.27.0.post1: Shape (empty tensor, end, start) gives dtype float64, expected int64

Project: tvm
Kind: bug
Blame: Shape
Cause: An empty range of dims gives float64
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_empty_shape_dtype.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 25]
>
model (float[1] x0) => (int64[0] v0) {
   [y] v0 = Shape <end: int = 1, start: int = 2> (x0)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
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
assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
