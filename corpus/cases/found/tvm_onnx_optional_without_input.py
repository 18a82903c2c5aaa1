"""tvm 0.27.0.post1: OptionalHasElement (bool) crashes in import: ValueError: OptionalHasElement expects one input, but got 0

Project: tvm
Kind: bug
Blame: OptionalHasElement
Cause: A node without an input, which means false, is refused
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_optional_without_input.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 28]
>
model () => (bool v0) {
   [output] v0 = OptionalHasElement ()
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
