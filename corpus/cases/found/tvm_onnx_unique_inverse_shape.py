"""tvm 0.27.0.post1: Unique crashes in run: RuntimeError: Check failed: input_shape.size() == size (2 vs. 1) : ErrorContext(match_cast, ty=R.Tensor((inverse_numbers,), dtype="int...

Project: tvm
Kind: bug
Blame: relax.unique
Cause: The inverse indices of a flattened `Unique` keep the input's shape, and fail a check
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_unique_inverse_shape.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 12,
   opset_import: ["" : 24]
>
model (float[1,1] x0) => (int64[1] v3) {
   [n0] v0, v1, v2, v3 = Unique (x0)
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
