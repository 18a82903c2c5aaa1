"""tvm 0.27.0.post1: Attention (kv_num_heads, q_num_heads) crashes in import: KeyError: 'num_heads'

Project: tvm
Kind: limitation
Blame: Attention
Cause: The importer knows only Microsoft's `Attention`, and takes the standard's op for it
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_attention_three_dims.onnx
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
model (float[2,1,24] x0, float[2,6,24] x1, float[2,6,3] x2) => (float[2,1,3] v0) {
   [Y] v0 = Attention <kv_num_heads: int = 3, q_num_heads: int = 3> (x0, x1, x2)
}
""")
inputs = {
    "x0": np.ones((2, 1, 24), np.float32),
    "x1": np.ones((2, 6, 24), np.float32),
    "x2": np.ones((2, 6, 3), np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
