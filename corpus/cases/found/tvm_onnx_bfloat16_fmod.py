"""tvm 0.27.0.post1: Mod (bfloat16, fmod) crashes in build: TypeError: dtype mismatch on BufferStore: buffer's dtype is `T.uint16`, the lanes of indexing are: `1`, the scalabilit...

Project: tvm
Kind: bug
Blame: BF16ComputeLegalize
Cause: `Mod` of bfloat16 is left out when bfloat16 is legalised, and its store has the wrong type
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_bfloat16_fmod.onnx
import ml_dtypes
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model (bfloat16[1] x0) => (bfloat16[1] v0) {
   [n0] v0 = Mod <fmod: int = 1> (x0, x0)
}
""")
inputs = {
    "x0": np.array([1.0], ml_dtypes.bfloat16),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
