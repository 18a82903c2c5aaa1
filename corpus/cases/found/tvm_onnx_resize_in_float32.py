"""tvm 0.27.0.post1: Resize (float64, scales) gives 0.30000001192092896, expected 0.3

Project: tvm
Kind: bug
Blame: topi.image.resize2d
Cause: `Resize` of float64 passes its values through float32
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_resize_in_float32.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 13,
   opset_import: ["" : 25]
>
model (double[1,1,1,1] x0) => (double[1,1,1,1] v0) 
   <float[4] c0 =  {1,1,1,1}>
{
   [n0] v0 = Resize (x0, "", c0)
}
""")
inputs = {
    "x0": np.array([[[[0.3]]]], np.float64),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=5.1e-15)
