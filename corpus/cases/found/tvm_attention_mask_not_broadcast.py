"""tvm 0.27.0.post1: scaled_dot_product_attention (attn_mask) crashes in import: ValueError: The bias should have 4 dimensions.However, the bias input has 2 dimensions.

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._scaled_dot_product_attention
Cause: A mask of two dims is not broadcast to four
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y, z):
        a = F.scaled_dot_product_attention(x, x, y, attn_mask=z)
        return a


def get_inputs():
    return [torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 1), torch.ones(1, 1)]


if __name__ == "__main__":
    # target: tvm,decompose=off
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported, run_ep_decomposition=False)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
