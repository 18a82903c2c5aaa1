"""tvm 0.27.0.post1: remainder (int8, scalar) crashes in build: ValueError: Check failed: (...) is false: Literal value 128 exceeds range of int8

Project: tvm
Kind: bug
Blame: LowerIntrin
Cause: Lowering negates a divisor of -128, which int8 cannot hold
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x % -128


def get_inputs():
    return [torch.ones(2, dtype=torch.int8)]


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
