"""onnxruntime 1.32.0: unique_consecutive (int64, return_counts, return_inverse) fails in PyTorch's ONNX exporter: ValueError: Required attribute 'to' is not provided. Signature: ...

Project: onnxscript
Kind: bug
Blame: aten_unique_consecutive
Cause: With counts or inverse indices, a `Cast` is built without its `to`
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x.unique_consecutive(return_inverse=True, return_counts=True)
        return a[0]


def get_inputs():
    return [torch.ones(1, 1, dtype=torch.int64)]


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
