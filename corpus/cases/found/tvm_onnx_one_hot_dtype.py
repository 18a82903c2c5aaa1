"""tvm 0.27.0.post1: OneHot gives dtype float64, expected float32

Project: tvm
Kind: bug
Blame: OneHot
Cause: The values become Python floats, so the result is float64 whatever their dtype
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_one_hot_dtype.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 7,
   opset_import: ["" : 13]
>
model () => (float[1,1] v0) 
   <int64[1] c0 =  {1}, int64 c1 =  {1}, float[2] c2 =  {1,1}>
{
   [n0] v0 = OneHot (c0, c1, c2)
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

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
