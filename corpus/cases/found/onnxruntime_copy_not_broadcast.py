"""onnxruntime 1.32.0: copy (in place) gives shape (1,), expected (1, 1)

Project: onnxscript
Kind: bug
Blame: aten_copy
Cause: `copy_` does not broadcast its source
Seen: 0.7.2
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        x.copy_(y)
        return x


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1)]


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
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
