"""onnxruntime 1.32.0: rsub (int64, float scalar) fails in PyTorch's ONNX exporter: RuntimeError: Cannot find a compatible OpOverload for aten.sub with the provided arguments. ...

Project: torch.onnx
Kind: bug
Blame: type_promotion.find_compatible_op_overload
Cause: A float minus an integer tensor finds no overload once it is promoted
Known: https://github.com/pytorch/pytorch/issues/194381
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return 1.0 - x


def get_inputs():
    return [torch.ones(1, dtype=torch.int64)]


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
