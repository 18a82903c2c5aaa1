"""onnxruntime 1.32.0: pow (float32, mixed dtypes) gives dtype float32, expected float64

Project: onnxscript
Kind: limitation
Blame: aten_pow
Cause: `pow` keeps the dtype of its base
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x ** y


def get_inputs():
    return [torch.ones(1), torch.ones(1, dtype=torch.float64)]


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
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
