"""onnxruntime 1.32.0: layer_norm (empty tensor) crashes in run: InvalidArgument: LayerNormalization node. Size of X.shape[axis:] must be at least 1, got 0

Project: onnxruntime
Kind: limitation
Blame: LayerNormalization
Cause: `LayerNormalization` refuses to normalise no elements
Seen: 1.32.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.layer_norm(x, (1, 0, 1))


def get_inputs():
    return [torch.zeros(1, 0, 1)]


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
