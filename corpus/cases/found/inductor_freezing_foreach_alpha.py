"""inductor 2.13.0+cpu: _foreach_add (0-dim, alpha, float scalar, in place, weights) crashes in build: LoweringException: TypeError: unexpected type for is_dynamic <class ...

Project: torch.compile
Kind: bug
Blame: lowering.group_foreach_args
Cause: A frozen 0-dim weight becomes a constant, which the foreach lowering does not take
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.tensor(1.0))
        self.register_buffer("buf1", torch.tensor(1.0))

    def forward(self, x):
        torch._foreach_add_([self.buf], self.buf1, alpha=1.0)
        return x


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
