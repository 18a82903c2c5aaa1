"""tvm 0.27.0.post1: index_put crashes in import: ValueError: IndexPut requires the number of index tensors (1) to match the data tensor dimensions (2)

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._index_put
Cause: `index_put` needs an index for every dim
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, y):
        return x.index_put([i], y)


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1, dtype=torch.int64), torch.ones(1)]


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
