"""onnxruntime 1.32.0: clamp (max, min) fails in PyTorch's ONNX exporter: RuntimeError: Cannot find a compatible OpOverload for aten.clamp with the provided arguments. Tried overlo...

Project: torch.onnx
Kind: bug
Blame: type_promotion._maybe_promote_arg
Cause: An int bound becomes a tensor and a float bound stays a scalar, and no overload takes both
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.clamp(min=1, max=1.0)


def get_inputs():
    return [torch.ones(1)]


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
