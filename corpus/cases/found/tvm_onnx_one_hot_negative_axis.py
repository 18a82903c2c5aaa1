"""tvm 0.27.0.post1: OneHot (negative dim) crashes in optimise: IndexError: Index 1 out of bounds 1

Project: tvm
Kind: bug
Blame: topi.one_hot
Cause: A negative `axis` other than -1 is not normalised
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx,pipeline=zero
# The same model and inputs as a file: tvm_onnx_one_hot_negative_axis.onnx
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
model () => (float[1,1] v0) 
   <int64[1] c0 =  {1}, int64 c1 =  {1}, float[2] c2 =  {1,1}>
{
   [n0] v0 = OneHot <axis: int = -2> (c0, c1, c2)
}
""")
inputs = {
}

mod = from_onnx(model)
mod = relax.get_pipeline("zero")(mod)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
