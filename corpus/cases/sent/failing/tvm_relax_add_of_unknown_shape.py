"""An add after a reshape to a computed shape should build. apache/tvm#17964."""

import numpy as np
import tvm
from tvm import relax
from tvm.script import relax as R

builder = relax.BlockBuilder()
data = relax.Var("data", R.Tensor(ndim=1, dtype="float32"))
rows = relax.Var("rows", R.Tensor((2,), "int64"))
with builder.function("main", [data, rows]):
    with builder.dataflow():
        sizes = builder.emit(relax.op.add(rows, rows))
        shape = builder.emit(relax.op.tensor_to_shape(sizes))
        table = builder.emit(relax.op.reshape(data, shape))
        result = builder.emit_output(relax.op.add(table, table))
    builder.emit_func_output(result)

bound = relax.transform.BindParams("main", {"rows": np.int64([1, 2])})(builder.get())
target = tvm.target.Target("llvm")
built = relax.build(bound, target, relax_pipeline=relax.get_default_pipeline(target))
row = np.arange(8, dtype="float32")
actual = relax.VirtualMachine(built, tvm.cpu())["main"](tvm.runtime.tensor(row)).numpy()
np.testing.assert_allclose(actual, 2 * row.reshape(2, 4))
