"""tvm 0.27.0.post1: SpaceToDepth (mode=CRD) gives 4.0, expected 1.0

Project: tvm
Kind: limitation
Blame: SpaceToDepth
Cause: `mode`, which is new in opset 28, is ignored
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_space_to_depth_mode.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 14,
   opset_import: ["" : 28]
>
model (float[1,2,2,2] x0) => (float[1,8,1,1] v0) {
   [y] v0 = SpaceToDepth <blocksize: int = 2, mode: string = "CRD"> (x0)
}
""")
inputs = {
    "x0": np.arange(8).astype(np.float32).reshape(1, 2, 2, 2),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=1.7e-06)
