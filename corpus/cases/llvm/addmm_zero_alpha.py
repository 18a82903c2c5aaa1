"""A product scaled by alpha=0 must be ignored, even if it is NaN."""
import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return torch.addmm(x, y, z, alpha=0.0)


def get_inputs():
    return [torch.ones(1), torch.tensor([[torch.nan]]), torch.ones(1, 1)]
