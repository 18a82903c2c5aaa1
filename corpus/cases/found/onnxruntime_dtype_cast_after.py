"""onnxruntime 1.32.0: log_softmax (dtype) gives -0.6931471824645996, expected -0.6931471805599453

Project: onnxscript
Kind: bug
Blame: aten_special_log_softmax
Cause: A `dtype` argument is applied to the result, not the input
Seen: 0.7.2
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.log_softmax(0, dtype=torch.float64)


def get_inputs():
    return [torch.ones(2)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=8.3e-15, equal_nan=True)
