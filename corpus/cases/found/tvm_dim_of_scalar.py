"""tvm 0.27.0.post1: max (0-dim) crashes in import: IndexError: Index 0 out of bounds 0

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._max_dim
Cause: Dim 0 of a 0-dim tensor is not accepted
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.max(0)[1]


def get_inputs():
    return [torch.tensor(1.0)]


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
