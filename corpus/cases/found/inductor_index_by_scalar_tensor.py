"""inductor 2.13.0+cpu: index (0-dim, several indices) crashes in import: TorchRuntimeError: RuntimeError when making fake tensor call

Project: torch.compile
Kind: bug
Blame: meta_index_Tensor
Cause: `index` with a 0-dim index beside another gets the wrong shape
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j, k):
        a = torch.ops.aten.index.Tensor(torch.ops.aten.index.Tensor(x, [i, j]), [k])
        return a


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1, dtype=torch.int64), torch.tensor(0), torch.tensor(0)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    compiled(*get_inputs())
