"""inductor 2.13.0+cpu: select_scatter (0-dim, weights) crashes in build: LoweringException: AttributeError: 'Constant' object has no attribute 'data'

Project: torch.compile
Kind: bug
Blame: lowering.select_scatter
Cause: A frozen 0-dim source becomes a constant, which `select_scatter` takes for a tensor
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.tensor(1.0))

    def forward(self, x):
        return x.select_scatter(self.buf, 0, 0)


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
