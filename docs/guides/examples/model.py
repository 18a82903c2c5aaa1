import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words = torch.nn.Embedding(100, 16)
        self.positions = torch.nn.Embedding(9, 16)
        self.head = torch.nn.Linear(16, 4)

    def forward(self, tokens):
        positions = (tokens != 0).cumsum(1)
        hidden = self.words(tokens) + self.positions(positions)
        return self.head(hidden.cummax(1).values)


def get_inputs():
    return [torch.tensor([[5, 17, 42, 8, 99, 3, 0, 0]])]
