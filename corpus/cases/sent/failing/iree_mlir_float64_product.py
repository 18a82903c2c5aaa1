"""A product of float64 tensors should be right with default flags. iree-org/iree#11924."""

import numpy as np
from iree import compiler, runtime

HALVE = """
func.func @halve(%x: tensor<8xf64>) -> tensor<8xf64> {
  %half = arith.constant dense<0.5> : tensor<8xf64>
  %spare = arith.addf %x, %x : tensor<8xf64>
  %y = arith.mulf %x, %half : tensor<8xf64>
  return %y : tensor<8xf64>
}
"""
module = runtime.load_vm_flatbuffer(compiler.compile_str(HALVE, target_backends=["llvm-cpu"]), driver="local-sync")
np.testing.assert_allclose(module.halve(np.ones(8)).to_host(), np.full(8, 0.5))
