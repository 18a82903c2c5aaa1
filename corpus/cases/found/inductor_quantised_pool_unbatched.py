"""inductor 2.13.0+cpu: dequantize_per_tensor + max_pool2d + quantize_per_tensor (int32, to narrow) crashes in build: AssertionError:

Project: torch.compile
Kind: bug
Blame: fx_passes.quantization
Cause: The pattern for a quantised max pool asks for a stride order of four dims, also without a batch dim
Seen: 2.16.0
"""

import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.quantized_decomposed.dequantize_per_tensor.default(x, 1, 1, 0, 1, torch.int32)
        b = torch.ops.quantized_decomposed.quantize_per_tensor.default(F.max_pool2d(a, (1, 1)), 1,
            1, 0, 1, torch.int32)
        return b


def get_inputs():
    return [torch.ones(1, 1, 2, dtype=torch.int32)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
