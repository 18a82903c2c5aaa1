"""tvm 0.27.0.post1: Shape + Gather + Greater (int64, 0-dim, dynamic size) crashes in import: ValueError: Cannot use and / or / not operator to Expr, hint: use tvm.tirx.all / ...

Project: tvm
Kind: bug
Blame: BinaryBase.base_impl
Cause: Comparing a dynamic size asks for the truth of a symbolic expression
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_compare_size.onnx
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
model (float[d0,1] x0) => (bool v2) 
   <int64 c0 =  {0}, int64 c1 =  {1}>
{
   [n0] v0 = Shape (x0)
   [n1] v1 = Gather (v0, c0)
   [n2] v2 = Greater (v1, c1)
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
