"""tvm 0.27.0.post1: max_pool2d (ceil_mode) crashes in import: InternalError: Check failed: strides.size() == 2 (0 vs. 2) : The input strides length is expected to be 2. However,...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._max_pool2d_impl
Cause: The empty list that stands for a pool's default stride is passed on
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.max_pool2d(x, (1, 1), ceil_mode=True)


def get_inputs():
    return [torch.ones(1, 1, 1)]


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
