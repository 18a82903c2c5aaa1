"""tvm 0.27.0.post1: Expand gives shape (1, 1, 1), expected (2, 1, 1)

Project: tvm
Kind: bug
Blame: Expand
Cause: With a shape known only at run time, a size of 1 shrinks the input's dim instead of keeping it
Seen: 0.27.0.post1
Ordinary: yes
"""

# target: tvm,frontend=onnx,pipeline=bind
# The same model and inputs as a file: tvm_onnx_expand_to_input.onnx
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
model (float[2,1,1] x0) => (float[2,1,1] v0) 
   <int64[3] c0 =  {1,1,1}>
{
   [n0] v0 = Expand (x0, c0)
}
""")
inputs = {
    "x0": np.ones((2, 1, 1), np.float32),
}

mod = from_onnx(model, keep_params_in_input=True)
mod, weights = relax.frontend.detach_params(mod)
named = zip(list(mod["main"].params)[::-1], weights.get("main", [])[::-1])
mod = relax.transform.BindParams("main", dict(named))(mod)
built = tvm.compile(mod, target="llvm")
vm = relax.VirtualMachine(built, tvm.cpu())

def run(*arrays):
    out = vm["main"](*map(tvm.runtime.tensor, arrays))
    outs = out if isinstance(out, tvm.ir.Array) else [out]
    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

reference = ReferenceEvaluator(model)
expected = reference.run(None, inputs)[0]
actual = run(*inputs.values())[0]
assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
