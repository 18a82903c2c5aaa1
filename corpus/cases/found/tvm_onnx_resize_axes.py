"""tvm 0.27.0.post1: Resize (scales) crashes in import: IndexError: index 1 is out of bounds for axis 0 with size 1

Project: tvm
Kind: bug
Blame: Resize
Cause: `axes` is ignored, so the scales are read for the wrong dims
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_resize_axes.onnx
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
model (float[1,1,1] x0) => (float[1,1,1] v0) 
   <float[1] c0 =  {1}>
{
   [n0] v0 = Resize <axes: ints = [2]> (x0, "", c0)
}
""")
inputs = {
    "x0": np.array([[[1.0]]], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
