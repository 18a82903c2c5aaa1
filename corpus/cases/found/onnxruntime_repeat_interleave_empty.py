"""onnxruntime 1.32.0: repeat_interleave (empty tensor) crashes in build: Fail: Node (node_repeat_interleave) Op (Reshape) [ShapeInferenceError] Invalid Target shape product of 0. ...

Project: onnxscript
Kind: bug
Blame: aten_repeat_interleave_self_int
Cause: `repeat_interleave` reshapes an empty tensor with a size of -1
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.repeat_interleave(1, 1)


def get_inputs():
    return [torch.zeros(0, 1)]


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
