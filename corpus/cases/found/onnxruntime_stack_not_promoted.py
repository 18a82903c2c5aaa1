"""onnxruntime 1.32.0: column_stack (int64, mixed dtypes) crashes in build: Fail: Type Error: Type parameter (T) of Optype (SequenceConstruct) bound to different types (tensor(int6...

Project: onnxscript
Kind: bug
Blame: aten_hstack
Cause: The operands of `column_stack` are not promoted
Seen: 0.7.2
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.column_stack([x, y])


def get_inputs():
    return [torch.ones(1, dtype=torch.int64), torch.ones(1)]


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
