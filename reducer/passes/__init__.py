"""The passes for ATen programs, in the order in which they are expected to pay.

`reducer.moves` has their contract. To add one, write it and list it here.
"""

from reducer.moves import Pass
from reducer.passes import arguments, decompose, dtypes, features, ops, shapes, surroundings, values

PASSES: tuple[Pass, ...] = (
    surroundings.drop_surroundings,
    surroundings.repeat_calls,
    *ops.PASSES,
    surroundings.narrow_blocks,
    features.fix_bindings,
    features.drop_features,
    arguments.shorten_lists,
    shapes.shrink_all_dims,
    dtypes.simplify_dtypes,
    values.fill_inputs,
    features.fix_dynamic_dims,
    shapes.drop_rank,
    shapes.shrink_dims,
    shapes.shrink_linked_dims,
    arguments.simplify_numbers,
    values.simplify_values,
    decompose.decompose_ops,
)
