"""onnxruntime 1.32.0: scatter_reduce (int64, reduce=mean) gives 1, expected 0

Project: onnxscript
Kind: limitation
Blame: aten_scatter_reduce
Cause: `scatter_reduce` with `mean` does not average
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        return x.scatter_reduce(0, i, j, "mean")


def get_inputs():
    return [
        torch.ones(2, dtype=torch.int64),
        torch.ones(2, dtype=torch.int64),
        torch.tensor([0, 1]),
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
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
