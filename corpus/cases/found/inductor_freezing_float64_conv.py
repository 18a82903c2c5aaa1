"""inductor 2.13.0+cpu: conv2d (float64, weights) crashes in build: RuntimeError: itensor_view_from_dense expects float/bfloat16/half/int8/fp8 tensor inputDouble

Project: torch.compile
Kind: bug
Blame: mkldnn_fusion._is_packable_convolution
Cause: Freezing packs a float64 or an integer weight for oneDNN, which has no such type
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(1, 1, 1, 1, dtype=torch.float64))

    def forward(self, x):
        return F.conv2d(x, self.w)


def get_inputs():
    return [torch.ones(1, 1, 1, dtype=torch.float64)]


if __name__ == "__main__":
    # target: inductor,freezing=on
    import torch._inductor.config

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._inductor.config.freezing = True
    compiled = torch.compile(model)
    compiled(*get_inputs())
