"""onnxruntime 1.32.0: embedding_bag (float64) gives -0.007000000216066837, expected -0.007

Project: onnxscript
Kind: limitation
Blame: _aten_embedding_bag_onnx
Cause: `embedding_bag` of float64 passes through float32, to avoid a fault of the runtime
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        a = torch.embedding_bag(x, i, j, False, 0, False, None, True, None)
        return a[0]


def get_inputs():
    return [
        torch.tensor([[0.0], [0.0], [-0.007]], dtype=torch.float64),
        torch.tensor([0, 2]),
        torch.tensor([0, 2]),
    ]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=5.1e-17, equal_nan=True)
