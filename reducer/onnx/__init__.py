"""What the driver needs for programs of ONNX calls: their order, and their passes.

The passes that remove calls and simplify values know nothing of ATen, so they serve here too.
"""

from reducer.moves import Pass
from reducer.onnx import bodies, features, plainer, sizes
from reducer.onnx.order import ONNX
from reducer.passes import ops, values

PASSES: tuple[Pass, ...] = (
    ops.cut_tail,
    # Before any cut, which would turn the settings of an op, such as its axes, into inputs.
    features.fix_symbolic_dims,
    features.fold_constants,
    *(each for each in ops.PASSES if each is not ops.cut_tail),
    bodies.open_bodies,
    sizes.shrink_all_sizes,
    plainer.simplify_dtypes,
    features.fill_data,
    features.drop_optional,
    plainer.count_axes_from_the_start,
    sizes.shrink_sizes,
    sizes.drop_leading_dims,
    values.simplify_values,
)

__all__ = ["ONNX", "PASSES"]
