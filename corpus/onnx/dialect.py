from functools import partial

from corpus.onnx import reference, script, wide, write
from corpus.program import Dialect

ONNX = Dialect(
    name="onnx",
    function=lambda op: partial(reference.run_call, op),
    to_case=write.to_case,
    print=script.print_model,
    data_suffix=".onnx",
    reference=reference.reference_name,
    has_weights=False,
    execute_wide=wide.execute_wide,
    rounded_defaults=wide.rounded_defaults,
    without_stand_in=reference.without_stand_in,
)
