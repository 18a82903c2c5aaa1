"""tvm 0.27.0.post1: Slice crashes in build: InternalError: Check failed: (it != functions.end()) is false: There is no definition of I.GlobalVar("shape_func")

Project: tvm
Kind: bug
Blame: FoldConstant
Cause: Beside a slice with run-time ends, the pass looks up a function that is not in its module
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx,pipeline=fold
# The same model and inputs as a file: tvm_onnx_fold_dynamic_slice.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 21]
>
model (float[1] x0, int64[1] x1) => (float[1] v0) 
   <int64[1] c0 =  {0}>
{
   [n0] v0 = Slice (x0, c0, x1)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1], np.int64),
}

mod = from_onnx(model)
mod = relax.transform.FoldConstant()(mod)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
