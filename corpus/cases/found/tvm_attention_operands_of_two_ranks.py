"""tvm 0.27.0.post1: scaled_dot_product_attention crashes in import: ValueError: PermuteDims expects the number of input axes to equal the ndim of the input tensor. However, the ...

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._scaled_dot_product_attention
Cause: The key and the value must have the query's rank
Seen: 0.27.0.post1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.scaled_dot_product_attention(x, x, y)


def get_inputs():
    return [torch.ones(1, 1, 1, 1), torch.ones(1, 1)]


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
