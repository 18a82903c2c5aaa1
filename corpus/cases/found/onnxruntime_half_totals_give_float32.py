"""onnxruntime 1.32.0: sum (float16) gives dtype float32, expected float16

Project: torch.onnx
Kind: bug
Blame: _rerun_node_after_type_promotion
Cause: A sum of float16 is cast back, but the graph still returns the value before the cast
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sum()


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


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

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
