"""onnxruntime 1.32.0: logcumsumexp gives -inf, expected 0.0

Project: onnxscript
Kind: bug
Blame: aten_logcumsumexp
Cause: `logcumsumexp` subtracts the whole row's maximum, so early terms vanish
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.logcumsumexp(0)


def get_inputs():
    return [torch.tensor([0.0, 120.0])]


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

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0.00041, equal_nan=True)
