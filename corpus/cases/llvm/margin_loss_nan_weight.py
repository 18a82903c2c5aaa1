"""A class within its margin adds nothing to the loss, whatever its weight."""
import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, target, weight):
        return F.multi_margin_loss(x, target, weight=weight)


def get_inputs():
    return [torch.tensor([5.0, 1.0]), torch.tensor([0]), torch.tensor([torch.nan, 1.0])]
