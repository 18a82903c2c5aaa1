"""onnxruntime 1.32.0: squeeze crashes in build: Fail: Node (node_squeeze) Op (Squeeze) [ShapeInferenceError] Dimension of input 0 must be 1 instead of 2

Project: onnxscript
Blame: aten_squeeze_dim
Cause: `squeeze` of a dim that is not 1 is not skipped
Seen: 0.7.2
Kind: limitation
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.squeeze(0)


def get_inputs():
    return [torch.ones(2)]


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
