"""onnxruntime 1.32.0: mean (int8, dtype) is exported as an invalid ONNX model: InferenceError: [ShapeInferenceError] (op_type:ReduceMean, node name: node_ReduceMean_3): data types...

Project: onnxscript
Kind: bug
Blame: aten_mean_dim
Cause: The `dtype` of `mean` is applied to the result, so `ReduceMean` gets the integers
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.mean(0, dtype=torch.float32)


def get_inputs():
    return [torch.ones(1, dtype=torch.int8)]


if __name__ == "__main__":
    # target: onnxruntime
    import onnx
    import os
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    converted = torch.onnx.export(exported, optimize=False, verbose=False)
    converted.optimize()
    proto = converted.model_proto
    onnx.checker.check_model(proto, full_check=True)
    session = ort.InferenceSession(proto.SerializeToString())

    def run(*arrays):
        return session.run(None, dict(zip([i.name for i in session.get_inputs()], arrays)))

    def compiled(*inputs):
        return [torch.tensor(a) for a in run(*[t.numpy() for t in inputs])]

    compiled(*get_inputs())
