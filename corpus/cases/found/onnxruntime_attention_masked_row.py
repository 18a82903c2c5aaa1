"""onnxruntime 1.32.0: scaled_dot_product_attention (float32, attn_mask, mixed dtypes) gives 1.0, expected 0.0

Project: onnxscript
Kind: bug
Blame: _aten_scaled_dot_product_attention_bool_mask_onnx
Cause: The mask is the lowest float, so the guard against a fully masked row never acts
Seen: 0.7.2
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z, mask):
        a = F.scaled_dot_product_attention(x, y, z, attn_mask=mask)
        return a


def get_inputs():
    return [
        torch.ones(1, 1, 1, 1),
        torch.ones(1, 1, 1, 1),
        torch.ones(1, 1, 1, 1),
        torch.zeros(1, 1, dtype=torch.bool),
    ]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
