"""Div on int32 should be exact. This only prints. openvinotoolkit/openvino#35830."""

import sys

sys.modules["openvino_telemetry"] = None

import numpy as np
import onnxruntime
import openvino
from onnx import TensorProto, helper

ends = [helper.make_tensor_value_info(name, TensorProto.INT32, [None]) for name in "abq"]
graph = helper.make_graph([helper.make_node("Div", ["a", "b"], ["q"])], "quotient", ends[:2], ends[2:])
blob = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()
feed = {"a": np.int32([1234567891, -2000000011, 90]), "b": np.int32([7, 7, 7])}

core = openvino.Core()
print("ONNX Runtime:", onnxruntime.InferenceSession(blob).run(None, feed)[0])
print("OpenVINO:    ", core.compile_model(core.read_model(blob), "CPU").infer_new_request(feed)[0])
