"""Eager leaves rounding noise where the exact result is 0, and float16 cannot hold the eps."""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        a = F.layer_norm(x, (1,))
        return F.cosine_similarity(a, a)


def get_inputs():
    return [torch.tensor([[[-126.0]]], dtype=torch.float16)]
