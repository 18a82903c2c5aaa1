"""Eager's norms and variances keep a running mean, which holds where the sum would overflow."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.layer_norm(x, (9,)), F.layer_norm(y, (9,)), *torch.var_mean(y, 1)


def get_inputs():
    rows = torch.tensor([[1], [0.25], [-0.3]]).expand(3, 9)
    return [rows * torch.finfo(torch.float32).max, rows.double() * torch.finfo(torch.float64).max]
