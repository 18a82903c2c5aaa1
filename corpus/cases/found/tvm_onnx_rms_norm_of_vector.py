"""tvm 0.27.0.post1: RMSNormalization crashes in build: InternalError: Check failed: shape.size() == indices.size() (1 vs. 0) : Tensor dimension mismatch in read ndim = 1, ...

Project: tvm
Kind: bug
Blame: topi.nn.rms_norm
Cause: A norm over every dim reads its sums with too few indices
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_rms_norm_of_vector.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 11,
   opset_import: ["" : 23]
>
model (float[1] x0, float[1] x1) => (float[1] v0) {
   [Y] v0 = RMSNormalization <axis: int = 0> (x0, x1)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1.0], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
