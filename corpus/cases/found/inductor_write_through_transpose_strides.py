"""inductor 2.13.0+cpu: transpose + scatter + flatten (in place, scalar, strided) crashes in build: ValueError: Cannot view a tensor with shape torch.Size([2, 2]) and strides (1, 2)...

Project: torch.compile
Kind: bug
Blame: AOTAutograd's functionalisation
Cause: After a write through a transpose, the base has other strides
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        x.transpose(0, 1).scatter_(0, i, 0)
        return x.flatten()


def get_inputs():
    return [torch.ones(2, 2), torch.ones(1, 1, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
