"""tvm 0.27.0.post1: ConstantOfShape crashes in build: InternalError: CodeGenVM cannot emit this Relax operator directly. Run the appropriate lowering pass, or route the ...

Project: tvm
Kind: bug
Blame: ConstantOfShape
Cause: With a shape known only at run time, the op is imported and then never lowered
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_constant_of_input_shape.onnx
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
model (int64[2] x0) => (float[1,1] v0) {
   [y] v0 = ConstantOfShape (x0)
}
""")
inputs = {
    "x0": np.ones((2,), np.int64),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
