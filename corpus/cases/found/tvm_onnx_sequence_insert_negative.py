"""tvm 0.27.0.post1: SequenceConstruct + SequenceInsert + SequenceAt (negative index, position) gives 0.75, expected 1.0

Project: tvm
Kind: bug
Blame: SequenceInsert
Cause: Position -1 appends, where it should insert before the last tensor
Seen: 0.27.0.post1
"""

# target: tvm,frontend=onnx
# The same model and inputs as a file: tvm_onnx_sequence_insert_negative.onnx
import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from onnx.reference import ReferenceEvaluator

model = onnx.parser.parse_model("""
<
   ir_version: 8,
   opset_import: ["" : 15]
>
model (float[1] x0) => (float[1] v2) 
   <float[1] c0 =  {1}, int64 c1 =  {-1}, int64 c2 =  {1}>
{
   [n0] v0 = SequenceConstruct (x0, x0)
   [n1] v1 = SequenceInsert (v0, c0, c1)
   [n2] v2 = SequenceAt (v1, c2)
}
""")
inputs = {
    "x0": np.array([0.75], np.float32),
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
np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=0, atol=6.5e-05)
