"""Whether alpha=0 hides a NaN depends on which of eager's kernels runs."""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        return torch.baddbmm(x, y, z, alpha=0.0)


def get_inputs():
    return [torch.ones(1), torch.tensor([[[torch.nan]]]), torch.ones(1, 1, 1)]
