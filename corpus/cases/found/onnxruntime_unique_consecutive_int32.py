"""onnxruntime 1.32.0: unique_consecutive (int32, return_counts, return_inverse) crashes in build: Fail: Type Error: Type parameter (Tind) of Optype (Slice) bound to different type...

Project: onnxscript
Kind: bug
Blame: aten_unique_consecutive
Cause: `unique_consecutive` builds its indices in the input's dtype
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x.unique_consecutive(return_inverse=True, return_counts=True)
        return a[2]


def get_inputs():
    return [torch.ones(1, dtype=torch.int32)]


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
