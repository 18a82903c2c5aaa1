"""tvm 0.27.0.post1: div (rounding_mode=trunc, scalar) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.divide(1, x) uses ...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._div
Cause: With a `rounding_mode`, a Python number on the left does not take the tensor's dtype
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.div(1, x, rounding_mode="trunc")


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
