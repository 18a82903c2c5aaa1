"""tvm 0.27.0.post1: arange + remainder (int64, mixed dtypes, scalar, step) crashes in import: ValueError: In ir.Op(relax.floor_mod), the first input shape at dim 0 is T.int64(2)...

Project: tvm
Kind: bug
Blame: relax.arange
Cause: `arange` with a negative step gets the wrong length
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x % torch.arange(1, 0, step=-1)


def get_inputs():
    return [torch.ones(2)]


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
