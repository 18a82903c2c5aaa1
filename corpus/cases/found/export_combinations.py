"""export 2.13.0+cpu: combinations fails in torch.export: PendingUnbackedSymbolNotFound: Pending unbacked symbols {u1} not in returned outputs FakeTensor(..., size=(u0, 2)) ((2, 1...

Project: torch.export
Kind: bug
Blame: aten.combinations
Cause: The op's data-dependent size is created and never bound, so export fails
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.combinations(x)


def get_inputs():
    return [torch.ones(2)]


if __name__ == "__main__":
    # target: export

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    compiled = exported.module()
    compiled(*get_inputs())
