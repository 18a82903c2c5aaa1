"""tvm 0.27.0.post1: index_put crashes in import: TypeError: IndexPut requires each index tensor to have integer dtype. However, index tensor 0 has dtype=T.bool

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._index_put
Cause: A bool mask is passed to `index_put` as indices
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, mask, y):
        return x.index_put([mask], y)


def get_inputs():
    return [torch.ones(1), torch.ones(1, dtype=torch.bool), torch.ones(1)]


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
