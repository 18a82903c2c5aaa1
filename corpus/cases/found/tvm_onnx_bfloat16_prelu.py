"""tvm 0.27.0.post1: PRelu (bfloat16) crashes in import: TypeError: Prelu requires the input tensor to have float dtype. However, the given input dtype is T.bfloat16

Project: tvm
Kind: bug
Blame: relax.nn.prelu
Cause: bfloat16 is not taken for a float type
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_bfloat16_prelu.onnx
import ml_dtypes
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 16]
>
model (bfloat16[1] x0, bfloat16[1] x1) => (bfloat16[1] v0) {
   [y] v0 = PRelu (x0, x1)
}
""")
inputs = {
    "x0": np.array([1.0], ml_dtypes.bfloat16),
    "x1": np.array([1.0], ml_dtypes.bfloat16),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
