"""tvm 0.27.0.post1: cat (empty tensor) crashes in import: ValueError: Concat expects all input tensors to have same ndim. However, the input contains tensors with ndim 2 and 1

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._cat
Cause: An empty vector, which `cat` skips, is not left out
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.cat([x, y])


def get_inputs():
    return [torch.zeros(0, 0), torch.zeros(0)]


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
