"""onnxruntime 1.32.0: amin (0-dim) crashes in build: Fail: Node (n0) Op (ReduceMin) [ShapeInferenceError] axis must be in [-rank, rank-1]. Input rank was 0

Project: onnxscript
Kind: bug
Blame: aten_amin
Cause: Dim 0 of a 0-dim tensor is passed on as an axis
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.amin(0)


def get_inputs():
    return [torch.tensor(1.0)]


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
