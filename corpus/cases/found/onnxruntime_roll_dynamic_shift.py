"""onnxruntime 1.32.0: fft_fftshift (dynamic size) fails in PyTorch's ONNX exporter: TypeError: Unsupported attribute type: '<class 'list'>'

Project: onnxscript
Kind: bug
Blame: aten_roll
Cause: A shift that depends on a dynamic size is put into an attribute
Seen: 0.7.2
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.fft.fftshift(x)


def get_inputs():
    return [torch.ones(2)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(3)]


if __name__ == "__main__":
    # target: onnxruntime
    import onnx
    import os
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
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
    compiled(*get_other_inputs())
