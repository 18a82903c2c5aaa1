"""tvm 0.27.0.post1: cross_entropy_loss (float32, mixed dtypes) fails in torch.export: RuntimeError: size mismatch (got input: torch.Size([2]), target: torch.Size([1]))

Project: torch.export
Kind: bug
Blame: nll_loss_forward
Cause: The decomposition of `nll_loss` refuses a target that eager takes
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.cross_entropy(x, y)


def get_inputs():
    return [torch.ones(2), torch.ones(1, dtype=torch.int64)]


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
