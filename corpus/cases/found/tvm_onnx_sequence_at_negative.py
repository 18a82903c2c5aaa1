"""tvm 0.27.0.post1: SplitToSequence + SequenceAt (negative index) crashes in import: IndexError: Check failed: index >= 0 (-1 vs. 0) : Index out of bounds: Tuple R.split(x0, ...

Project: tvm
Kind: bug
Blame: SequenceAt
Cause: A negative position is not counted from the end
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_sequence_at_negative.onnx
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
model (float[1] x0) => (float[1] v1) 
   <int64 c0 =  {-1}>
{
   [n0] v0 = SplitToSequence (x0)
   [n1] v1 = SequenceAt (v0, c0)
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
