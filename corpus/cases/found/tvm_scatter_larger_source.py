"""tvm 0.27.0.post1: scatter crashes in import: ValueError: ScatterElements op requires the indices tensor to have the same shape with updates tensor. However, the given shapes a...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._scatter
Cause: A source that is larger than the index is not cropped
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, y):
        return x.scatter(0, i, y)


def get_inputs():
    return [torch.ones(1), torch.zeros(1, dtype=torch.int64), torch.ones(2)]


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
