"""onnxruntime 1.32.0: __lshift__ (uint8, scalar) gives dtype int8, expected uint8

Project: onnxscript
Kind: bug
Blame: aten_bitwise_left_shift
Cause: A shift of uint8 is cast back to int8
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x << 0


def get_inputs():
    return [torch.ones(1, dtype=torch.uint8)]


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
