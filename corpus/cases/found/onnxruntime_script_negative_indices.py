"""onnxruntime 1.32.0: index (negative index, several indices) crashes in run: InvalidArgument: Gather node. indices element out of data bounds, idx=-2 must be within the inclusive...

Project: torch.onnx
Kind: deprecated
Blame: the TorchScript exporter
Cause: Several indices are flattened without wrapping negative ones
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j, k):
        return x[i, j, k]


def get_inputs():
    return [
        torch.ones(1, 1, 1),
        torch.tensor([-1]),
        torch.zeros(1, dtype=torch.int64),
        torch.tensor([-1]),
    ]


if __name__ == "__main__":
    # target: onnxruntime,exporter=torchscript
    import io
    import onnx
    import os
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    torch.set_grad_enabled(False)
    model = Model().eval()
    file = io.BytesIO()
    torch.onnx.export(model, tuple(get_inputs()), file, input_names=["x0", "x1", "x2", "x3"],
                      opset_version=20, dynamo=False)
    proto = onnx.load_from_string(file.getvalue())
    session = ort.InferenceSession(proto.SerializeToString())

    def compiled(*inputs):
        pairs = zip(session.get_inputs(), [inputs[int(i.name[1:].split(".")[0])] for i in proto.graph.input])
        feed = {i.name: t.contiguous().numpy() for i, t in pairs}
        return [torch.from_numpy(out) for out in session.run(None, feed)]

    compiled(*get_inputs())
