"""onnxruntime 1.32.0: scatter crashes in run: InvalidArgument: ScatterElements node. Indices vs updates dimensions differs at position=0 1 vs 2

Project: onnxscript
Kind: bug
Blame: aten_scatter_src
Cause: A source that is larger than the index is not cropped
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        return x.scatter(0, i, x)


def get_inputs():
    return [torch.ones(2), torch.ones(1, dtype=torch.int64)]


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

    compiled(*get_inputs())
