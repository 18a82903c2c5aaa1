"""Norms with their own statistics made inf from an infinite weight where eager makes NaN."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, weight):
        return F.group_norm(x, 1, weight), F.batch_norm(x, None, None, weight, training=True)


def get_inputs():
    return [torch.tensor([[[0.0, 1.0]]]), torch.tensor([torch.inf])]
