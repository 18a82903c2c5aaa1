"""tvm 0.27.0.post1: Shape + Concat (int64) crashes in import: TypeError: ir.Op(relax.concat) expects the input to be a Tuple of Tensors. However, the given input is ...

Project: tvm
Kind: bug
Blame: Concat
Cause: A shape beside a tensor is not turned into a tensor
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_concat_shape_and_tensor.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 22]
>
model (float[1] x0, int64[1] x1) => (int64[3] v1) {
   [n0] v0 = Shape (x0)
   [n1] v1 = Concat <axis: int = 0> (x1, v0, v0)
}
""")
inputs = {
    "x0": np.array([1.0], np.float32),
    "x1": np.array([1], np.int64),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

run(*inputs.values())
