"""tvm 0.27.0.post1: Pow (float32, mixed dtypes) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.power(x0, ...

Project: tvm
Kind: bug
Blame: Pow
Cause: An exponent of another type, which the standard allows, is not cast
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_pow_mixed_dtypes.onnx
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
model (float[1] x0) => (float[1] v0) 
   <float16[1] c0 =  {15360}>
{
   [n0] v0 = Pow (x0, c0)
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
