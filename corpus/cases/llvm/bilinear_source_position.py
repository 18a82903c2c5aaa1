"""A source position was rounded twice, which moved the weights of an interpolation."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.interpolate(x, scale_factor=(3.0, 3.0), mode="bilinear")


def get_inputs():
    return [torch.tensor([0.0] * 15 + [2.0, -1.0, 0.0, 0.0, 0.0], dtype=torch.float64).view(1, 1, 1, 20)]
