"""inductor 2.13.0+cpu: matmul (int64, weights) crashes in build: RuntimeError: reorder_linear_weight: weight's dtype should be float

Project: torch.compile
Kind: bug
Blame: mkldnn_fusion._is_packable_linear
Cause: Freezing packs an integer weight for a float-only kernel
"""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.ones(1, 2, dtype=torch.int64))

    def forward(self, x):
        return x @ self.buf


def get_inputs():
    return [torch.ones(1, dtype=torch.int64)]


if __name__ == "__main__":
    # target: inductor,freezing=on
    import torch._inductor.config

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._inductor.config.freezing = True
    compiled = torch.compile(model)
    compiled(*get_inputs())
