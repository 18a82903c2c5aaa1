"""onnxruntime 1.32.0: cross_entropy_loss (float32, label_smoothing, mixed dtypes) gives 0.31326166, expected 0.8132616

Project: onnxscript
Kind: limitation
Blame: aten_cross_entropy_loss
Cause: The `label_smoothing` of `cross_entropy` is ignored
Seen: 0.7.2
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.cross_entropy(x, y, label_smoothing=1)


def get_inputs():
    return [torch.tensor([[[0.0], [1.0]]]), torch.ones(1, 1, dtype=torch.int64)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.5e-06, equal_nan=True)
