"""onnxruntime 1.32.0: max_pool2d + add + linear (ceil_mode, padding) crashes in build: Fail: Node (node_add) Op (Add) [ShapeInferenceError] Incompatible dimensions

Project: onnx
Kind: doubtful
Blame: convPoolShapeInference
Cause: Shape inference and the kernel disagree on a `ceil_mode` pool's size
Seen: 1.24.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z, u):
        a = F.max_pool2d(x, (2, 1), padding=(1, 0), ceil_mode=True)
        b = a + y
        return F.linear(z, u), b


def get_inputs():
    return [torch.ones(1, 1, 1), torch.ones(3, 1), torch.ones(1, 1, 1), torch.ones(1, 1)]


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
