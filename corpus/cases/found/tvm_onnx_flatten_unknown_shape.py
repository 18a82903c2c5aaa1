"""tvm 0.27.0.post1: Slice + Flatten crashes in import: TypeError: 'NoneType' object is not iterable

Project: tvm
Kind: limitation
Blame: Flatten
Cause: `Flatten` iterates over a shape that is `None` after a slice with run-time ends
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_flatten_unknown_shape.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 14]
>
model (float[1,1,1,1] x0, int64[4] x1) => (float[1,1] v1) 
   <int64[4] c0 =  {0,0,0,0}>
{
   [n0] v0 = Slice (x0, c0, x1)
   [n1] v1 = Flatten (v0)
}
""")
inputs = {
    "x0": np.array([[[[1.0]]]], np.float32),
    "x1": np.ones((4,), np.int64),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
