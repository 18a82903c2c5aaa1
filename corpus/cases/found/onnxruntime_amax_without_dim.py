"""onnxruntime 1.32.0: amax fails in PyTorch's ONNX exporter: ValueError: Required parameter 'dim' is not provided. Signature: pkg.onnxscript.torch_lib::aten_amax(self: TRealOrUInt...

Project: onnxscript
Kind: bug
Blame: aten_amax
Cause: `amax` and `amin` need a `dim`
Known: https://github.com/microsoft/onnxscript/pull/3035
Seen: 0.7.2
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.amax()


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: onnxruntime
    import os
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    proto = torch.onnx.export(exported, verbose=False).model_proto
    session = ort.InferenceSession(proto.SerializeToString())

    def compiled(*inputs):
        pairs = zip(session.get_inputs(), inputs)
        feed = {i.name: t.contiguous().numpy() for i, t in pairs}
        return [torch.from_numpy(out) for out in session.run(None, feed)]

    compiled(*get_inputs())
