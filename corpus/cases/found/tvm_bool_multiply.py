"""tvm 0.27.0.post1: mul (bool) crashes in build: InternalError: Check failed: (t.MatchesCode(DLDataTypeCode::kDLFloat)) is false:

Project: tvm
Kind: bug
Blame: CodeGenLLVM
Cause: Arithmetic and comparisons of bools take the code generator's branch for floats
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, mask, mask1):
        return mask * mask1


def get_inputs():
    return [torch.ones(1, dtype=torch.bool), torch.ones(1, dtype=torch.bool)]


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
