"""tvm 0.27.0.post1: EyeLike (dtype) crashes in import: ValueError: dtype mismatch between input (float32) and attribute (11)

Project: tvm
Kind: bug
Blame: EyeLike
Cause: A `dtype` other than the input's, which is the attribute's purpose, is refused
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_eye_like_dtype.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 22]
>
model (float[1,1] x0) => (double[1,1] v0) {
   [y] v0 = EyeLike <dtype: int = 11> (x0)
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
