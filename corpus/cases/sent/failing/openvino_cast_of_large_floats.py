"""A large float should become the int64 that it is. openvinotoolkit/openvino#35896."""

import sys

sys.modules["openvino_telemetry"] = None

import numpy as np
import onnx
import openvino as ov

model = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 18]>
whole (float[3] x) => (int64[3] y) {
    size = Abs(x)
    y = Cast <to = 7> (size)
}
""")
onnx.save(model, "whole.onnx")
x = np.float32([-3e12, 6.5, 2**40])
y = ov.Core().compile_model("whole.onnx", "CPU")({"x": x})["y"]
if (y != abs(x).astype("int64")).any():
    sys.exit(1)
