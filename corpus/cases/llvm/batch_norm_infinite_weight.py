"""Batch norm took the mean off first, and so made inf where eager makes NaN."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, mean, variance, weight):
        return F.batch_norm(x, mean, variance, weight)


def get_inputs():
    return [torch.full((1, 1, 1, 1), -torch.inf), *torch.tensor([[-0.68], [4.94], [-torch.inf]])]
