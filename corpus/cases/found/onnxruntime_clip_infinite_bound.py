"""onnxruntime 1.32.0: clamp_min (0-dim, NaN or infinite input) gives 3.4028235e+38, expected inf

Project: onnxruntime
Kind: limitation
Blame: Clip
Cause: The missing bound of `Clip` is the largest finite float, as the standard says
Seen: 1.32.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x.clamp_min(y)


def get_inputs():
    return [torch.tensor(1.0), torch.tensor(torch.inf)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
