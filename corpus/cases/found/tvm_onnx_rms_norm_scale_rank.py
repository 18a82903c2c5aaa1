"""tvm 0.27.0.post1: RMSNormalization crashes in import: ValueError: ir.Op(relax.nn.rms_norm) requires the input weight to have as many dimensions as the length of input axes. ...

Project: tvm
Kind: bug
Blame: RMSNormalization
Cause: A scale with leading dims of 1 is not broadcast
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_rms_norm_scale_rank.onnx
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
model (float[1,1] x0, float[1,1] x1) => (float[1,1] v0) {
   [n0] v0 = RMSNormalization (x0, x1)
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float32),
    "x1": np.array([[1.0]], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
