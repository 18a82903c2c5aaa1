"""Relu should pass a NaN on. openvinotoolkit/openvino#35758."""

import sys

sys.modules["openvino_telemetry"] = None

import numpy as np
import openvino as ov
from openvino import opset13 as ops


def build(length):
    source = ops.parameter([length], ov.Type.f32)
    doubled = ops.add(source, source)
    unused = ops.sqrt(doubled)
    print("built", unused.get_type_name())
    return ov.Model([ops.relu(source)], [source])


values = np.float32([2, np.nan, -1, np.inf])
result = ov.compile_model(build(len(values)), "CPU")([values])[0]
print("got", result)
np.testing.assert_array_equal(result, np.maximum(values, 0))
