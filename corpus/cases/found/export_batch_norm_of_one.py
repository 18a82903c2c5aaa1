"""export 2.16.0: _native_batch_norm_legit (in place) fails in torch.export: ZeroDivisionError: float division by zero

Project: torch.export
Kind: bug
Blame: decompositions.native_batch_norm_helper
Cause: In training, one value for each channel divides by zero while tracing
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        torch.ops.aten._native_batch_norm_legit.default(x, None, None, y, z, True, 1, 1)
        return y


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1), torch.ones(1)]


if __name__ == "__main__":
    # target: export

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    compiled = exported.module()
    compiled(*get_inputs())
