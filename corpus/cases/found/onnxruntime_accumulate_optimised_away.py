"""onnxruntime 1.32.0: index_put (int64, accumulate, weights) gives 1, expected 2

Project: onnxscript
Kind: bug
Blame: ScatterAllStatic
Cause: A `ScatterND` over everything loses its reduction
Known: https://github.com/microsoft/onnxscript/pull/3049
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.zeros(1, dtype=torch.int64))

    def forward(self, i):
        return i.index_put([self.buf], i, accumulate=True)


def get_inputs():
    return [torch.ones(1, dtype=torch.int64)]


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
