"""A kernel that already had a matrix product was offered a second one."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return F.linear(x, y) * F.linear(x, z)


def get_inputs():
    return [torch.ones(1, 2), torch.eye(2), torch.arange(4.0).reshape(2, 2)]
