"""tvm 0.27.0.post1: slice + copy (in place) crashes in import: ValueError: SliceScatter op requires the src tensor's dimension at scatter axis (0) to match the number of element...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._slice_scatter
Cause: A start before the beginning is not clamped in `slice_scatter`
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x[-2:]
        a.copy_(a)
        return x


def get_inputs():
    return [torch.ones(1)]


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
