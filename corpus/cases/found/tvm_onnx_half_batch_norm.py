"""tvm 0.27.0.post1: BatchNormalization (float16) gives dtype float32, expected float16

Project: tvm
Kind: bug
Blame: BatchNormalization
Cause: `BatchNormalization` of float16 gives float32
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_half_batch_norm.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 9,
   opset_import: ["" : 20]
>
model (float16[1,1] x0) => (float16[1,1] v0) 
   <float16[1] c0 =  {15360}, float16[1] c1 =  {15360}, float16[1] c2 =  {15360}, float16[1] c3 =  {15360}>
{
   [n0] v0 = BatchNormalization (x0, c0, c1, c2, c3)
}
""")
inputs = {
    "x0": np.array([[1.0]], np.float16),
}

mod = from_onnx(model)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
