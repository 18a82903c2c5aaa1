"""onnxruntime 1.32.0: a program crashes in run: InvalidArgument: SimplifiedLayerNormalization node. Scale and (optional) bias must match X.shape[axis:] or be NumPy-broadcastable t...

Project: onnxruntime
Kind: bug
Blame: SimplifiedLayerNormFusion
Cause: A norm is fused with a product that enlarges its result
Known: https://github.com/microsoft/onnxruntime/issues/31980
Scripted: `_feature_vector` in `fuzz/generator/ops/templates.py`
Seen: 1.32.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x / ((x ** 2).mean(-1) + 1).sqrt() * y


def get_inputs():
    return [torch.ones(1), torch.ones(2)]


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
