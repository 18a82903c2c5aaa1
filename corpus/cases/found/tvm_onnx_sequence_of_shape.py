"""tvm 0.27.0.post1: Shape + SplitToSequence + ConcatFromSequence (int64) crashes in import: ValueError: Node n1 cannot handle ShapeExpr inputs.

Project: tvm
Kind: limitation
Blame: ONNXGraphImporter._construct_nodes
Cause: Only some ops may take the result of `Shape`
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_sequence_of_shape.onnx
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
model (float[1] x0) => (int64[1] v2) {
   [n0] v0 = Shape (x0)
   [n1] v1 = SplitToSequence (v0)
   [n2] v2 = ConcatFromSequence <axis: int = 0> (v1)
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
