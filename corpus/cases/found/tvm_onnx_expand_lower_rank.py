"""tvm 0.27.0.post1: Expand crashes in import: ValueError: broadcast_to expects the input shape to have the number of ndim at least as the input tensor's. However, the given ...

Project: tvm
Kind: bug
Blame: Expand
Cause: A shape with fewer dims than the input is not padded with ones
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_expand_lower_rank.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 26]
>
model (float[1,1,1,1] x0, int64[3] x1) => (float[1,1,1,1] v0) {
   [n0] v0 = Expand (x0, x1)
}
""")
inputs = {
    "x0": np.array([[[[1.0]]]], np.float32),
    "x1": np.ones((3,), np.int64),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
