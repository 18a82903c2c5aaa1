"""The rounding error of the mean was magnified when the elements were close together."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = F.layer_norm(x, (8, 56), None, y, eps=0.5).reshape(2, 4, 28, 2)
        return F.layer_norm(a, (2,), eps=1e-12)


def get_inputs():
    return [torch.arange(448).float().reshape(8, 56), torch.ones(8, 56)]
