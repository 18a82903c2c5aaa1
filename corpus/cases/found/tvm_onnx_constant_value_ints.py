"""tvm 0.27.0.post1: Constant (int64, value_ints) crashes in import: ValueError: no value in Constant

Project: tvm
Kind: limitation
Blame: Constant
Cause: `Constant` only reads its `value` attribute, and not `value_ints` or `value_float`
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_constant_value_ints.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 25]
>
model () => (int64[1] v0) {
   [n0] v0 = Constant <value_ints: ints = [1]> ()
}
""")
inputs = {
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
