"""tvm 0.27.0.post1: conv_transpose2d (dilation, output_padding) crashes in import: ValueError: Conv2dTranspose expects the output padding less than the strides, but the output ...

Project: tvm
Kind: bug
Blame: relax.nn.conv2d_transpose
Cause: An output padding below the dilation is refused unless it is below the stride too
Seen: 0.27.0.post1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = F.conv_transpose2d(x, y, output_padding=(1, 1), dilation=(4, 4))
        return a


def get_inputs():
    return [torch.ones(1, 1, 1), torch.ones(1, 1, 1, 1)]


if __name__ == "__main__":
    # target: tvm
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
