"""Rounding alpha * x before the subtraction lost bits that eager keeps."""
import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.rsub(x, y, alpha=0.75)


def get_inputs():
    return [torch.tensor([-1.6]), torch.tensor([-1.1])]
