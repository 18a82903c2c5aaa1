"""onnxruntime 1.32.0: cat (empty tensor) crashes in build: Fail: Node (node_cat) Op (Concat) [ShapeInferenceError] All inputs to Concat must have same rank. Input 1 has rank 1 != 2

Project: onnxscript
Kind: bug
Blame: aten_cat
Cause: Empty vectors are filtered out, but the unfiltered list is joined
Known: https://github.com/microsoft/onnxscript/issues/2660
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return torch.cat([x, y, z], 1)


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(0), torch.ones(1, 1)]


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
