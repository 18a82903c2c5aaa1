"""tvm 0.27.0.post1: Pad (constant_value) crashes in import: AttributeError: 'Var' object has no attribute 'value'

Project: tvm
Kind: limitation
Blame: Pad._parse_pads_and_axes
Cause: A `constant_value` that is an input is read as if it were a constant
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_pad_value_as_input.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 17]
>
model (float[1,1] x0, float x1) => (float[3,3] v0) 
   <int64[4] c0 =  {1,1,1,1}>
{
   [n0] v0 = Pad (x0, c0, x1)
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float32),
    "x1": np.array(1.0, np.float32),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
