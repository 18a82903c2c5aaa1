"""onnxruntime 1.32.0: repeat_interleave (int64, output_size) fails in PyTorch's ONNX exporter: TypeError: aten_repeat_interleave_Tensor() got an unexpected keyword argument ...

Project: onnxscript
Kind: bug
Blame: aten_repeat_interleave_Tensor
Cause: The function lacks the keyword `output_size`
Seen: 0.7.2
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.repeat_interleave(x, output_size=1)


def get_inputs():
    return [torch.tensor([0, 1])]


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
