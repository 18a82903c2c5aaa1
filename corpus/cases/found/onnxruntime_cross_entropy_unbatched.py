"""onnxruntime 1.32.0: cross_entropy_loss (float32, 0-dim, mixed dtypes) crashes in build: Fail: Node () Op (Reshape) [ShapeInferenceError] Invalid position of 0.

Project: onnxscript
Kind: bug
Blame: aten_cross_entropy_loss
Cause: `cross_entropy` of one sample becomes an invalid reshape
Seen: 0.7.2
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.cross_entropy(x, y)


def get_inputs():
    return [torch.ones(1), torch.tensor(0)]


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
