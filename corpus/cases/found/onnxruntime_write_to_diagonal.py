"""onnxruntime 1.32.0: diagonal + copy (in place) fails in PyTorch's ONNX exporter: AssertionError: aot_autograd expected to have an entirely functional graph, but found %copy_to :...

Project: torch.export
Kind: bug
Blame: _refs.diagonal_scatter
Cause: `diagonal_scatter` decomposes into an in-place copy
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        x.diagonal().copy_(y)
        return x


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1)]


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
