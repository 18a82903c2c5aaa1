"""onnxruntime 1.32.0: div (rounding_mode=floor) gives 135.0, expected 134.0

Project: onnxscript
Kind: doubtful
Blame: aten_div_mode
Cause: Float floor division takes the floor of a rounded quotient
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x.div(y, rounding_mode="floor")


def get_inputs():
    return [torch.tensor([27.0]), torch.tensor([0.2])]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=3.2e-05, equal_nan=True)
