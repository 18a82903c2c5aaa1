"""tvm 0.27.0.post1: floor_divide (float16, scalar) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.floor_divide(x, R.con...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._div
Cause: The scalar of a division becomes an int32 constant, whatever the tensor is
Known: https://github.com/apache/tvm/pull/20373
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x // 1


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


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
