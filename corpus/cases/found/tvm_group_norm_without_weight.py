"""tvm 0.27.0.post1: group_norm crashes in import: InternalError: Check failed: (n.defined()) is false: Found null pointer node while traversing AST. The previous pass may have g...

Project: tvm
Kind: bug
Blame: ExportedProgramImporter._native_group_norm
Cause: `group_norm`, and without decompositions `layer_norm`, use a weight that is `None`
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.group_norm(x, 1)


def get_inputs():
    return [torch.ones(1, 1)]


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
