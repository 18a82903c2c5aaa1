"""An indexing map with mod should rotate its input. iree-org/iree#19898."""

import numpy as np
from iree import compiler, runtime

ROTATE = """
#shifted = affine_map<(i, j) -> (i, (j + 3) mod 6)>
#same = affine_map<(i, j) -> (i, j)>
func.func @twice(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @rotate(%row: tensor<1x6xf32>) -> tensor<1x6xf32> {
  %spare = arith.negf %row : tensor<1x6xf32>
  %empty = tensor.empty() : tensor<1x6xf32>
  %out = linalg.generic {indexing_maps = [#shifted, #same], iterator_types = ["parallel", "parallel"]}
      ins(%row : tensor<1x6xf32>) outs(%empty : tensor<1x6xf32>) {
  ^bb0(%in: f32, %old: f32):
    linalg.yield %in : f32
  } -> tensor<1x6xf32>
  return %out : tensor<1x6xf32>
}
"""
built = compiler.compile_str(ROTATE, target_backends=["llvm-cpu"])
module = runtime.load_vm_flatbuffer(built, driver="local-sync")
row = np.arange(1, 7, dtype="float32")[None]
np.testing.assert_array_equal(module.rotate(row).to_host(), np.roll(row, -3, 1))
