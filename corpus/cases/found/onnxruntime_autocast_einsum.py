"""onnxruntime 1.32.0: einsum (autocast, equation) gives dtype float32, expected float16

Project: torch.onnx
Kind: doubtful
Blame: aten_einsum
Cause: `einsum` under autocast stays float32, as no stage inserts its casts
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        with torch.autocast("cpu", dtype=torch.float16):
            a = torch.einsum("a,ai->", x, y)
        return a


def get_inputs():
    return [torch.ones(2), torch.ones(2, 1)]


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
