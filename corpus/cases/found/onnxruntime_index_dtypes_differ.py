"""onnxruntime 1.32.0: index (several indices) crashes in build: Fail: Type Error: Type parameter (T) of Optype (Max) bound to different types (tensor(int32) and tensor(int64) in n...

Project: onnxscript
Kind: bug
Blame: _aten_index_onnx
Cause: Indices of int32 are not cast to the int64 that ONNX asks for
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        return x[i, j]


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1, dtype=torch.int32), torch.zeros(1, dtype=torch.int64)]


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
