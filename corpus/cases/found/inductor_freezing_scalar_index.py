"""inductor 2.13.0+cpu: index (0-dim, weights) crashes in build: LoweringException: AssertionError: requires at least 1 non-None index

Project: torch.compile
Kind: bug
Blame: lowering.check_and_broadcast_indices
Cause: A frozen 0-dim weight becomes a constant, which `index` and `select_scatter` do not take for a tensor
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.tensor(0))

    def forward(self, x):
        return torch.ops.aten.index.Tensor(x, [self.buf])


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: inductor,freezing=on
    import torch._inductor.config

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._inductor.config.freezing = True
    compiled = torch.compile(model)
    compiled(*get_inputs())
