"""onnxruntime 1.32.0: mul (float64, float scalar) gives 0.30000001192092896, expected 0.3

Project: onnxscript
Kind: bug
Blame: aten_scalar_tensor
Cause: A Python float beside float64 becomes a float32 constant, here and in `log10`
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x * 0.3


def get_inputs():
    return [torch.ones(1, dtype=torch.float64)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=9.7e-16, equal_nan=True)
