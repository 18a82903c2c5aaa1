"""Autocast runs this operator in float32."""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.float16):
            a = torch.ops.aten.fake_quantize_per_tensor_affine.default(x, 1, 1, 0, 1)
        return a


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]
