"""inductor 2.16.0: polygamma (in place) crashes in build: RuntimeError: Found a custom (non-ATen) operator whose output has alias annotations: aten::polygamma_(Tensor(a!) ...

Project: torch.compile
Kind: bug
Blame: AOTAutograd's functionalisation
Cause: `polygamma_` has no functional twin, so it is taken for a custom op that aliases
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        x.polygamma_(1)
        return x


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
