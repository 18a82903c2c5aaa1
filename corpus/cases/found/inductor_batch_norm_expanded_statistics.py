"""inductor 2.13.0+cpu: batch_norm (strided) crashes in import: TorchRuntimeError: RuntimeError: more than one element of the written-to tensor refers to a single memory location

Project: torch.compile
Kind: doubtful
Blame: decomposition of batch_norm
Cause: Running statistics that are expanded cannot be written to, though eager does
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        a = torch.ops.aten.batch_norm.default(x, None, None, y, z, True, 1, 1, True)
        return a


def get_inputs():
    return [torch.ones(2, 2), torch.ones(2), torch.ones(1).expand(2)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
