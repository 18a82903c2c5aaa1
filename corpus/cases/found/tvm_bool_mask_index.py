"""tvm 0.27.0.post1: index crashes in import: TypeError: Take op requires the input indices to have integer dtype. However, the given indices dtype is T.bool

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._index_tensor
Cause: A bool mask is passed to `take` as indices
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, mask):
        return x[mask]


def get_inputs():
    return [torch.ones(1), torch.ones(1, dtype=torch.bool)]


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
