"""tvm 0.27.0.post1: InstanceNormalization (float16) gives 1.0, expected -0.7133789

Project: tvm
Kind: bug
Blame: InstanceNormalization
Cause: The variance of float16 is summed in float16, and overflows
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_half_instance_norm.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 10,
   opset_import: ["" : 22]
>
model (float16[1,1,93] x0, float16[1] x1, float16[1] x2) => (float16[1,1,93] v0) {
   [y] v0 = InstanceNormalization (x0, x1, x2)
}
""")
inputs = {
    "x0": np.arange(93).astype(np.float16).reshape(1, 1, 93),
    "x1": np.array([1.0], np.float16),
    "x2": np.array([1.0], np.float16),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=0.053)
