"""Eager's epsilon is a float32 constant, which shows in float64 on short vectors."""
import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.cosine_embedding_loss(x, y, torch.ones(1), reduction=0)


def get_inputs():
    return [torch.ones(1, 1).double(), torch.tensor([[0.000589]]).double()]
