"""tvm 0.27.0.post1: BatchNormalization crashes in import: ValueError: In ir.Op(relax.nn.batch_norm), the input axis 1 is out of range. The input tensor has 1 dimensions, so axis...

Project: tvm
Kind: bug
Blame: BatchNormalization
Cause: An input of one dim, which the standard takes as one channel, is refused
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_batch_norm_of_vector.onnx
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
model (float[1] x0) => (float[1] v0) 
   <float[1] c0 =  {1}, float[1] c1 =  {1}, float[1] c2 =  {1}, float[1] c3 =  {1}>
{
   [n0] v0 = BatchNormalization (x0, c0, c1, c2, c3)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
