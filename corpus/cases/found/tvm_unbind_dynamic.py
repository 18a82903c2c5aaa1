"""tvm 0.27.0.post1: slice + unbind (dynamic size) crashes in import: AttributeError: 'Min' object has no attribute 'value'

Project: tvm
Kind: limitation
Blame: BaseFXGraphImporter._unbind
Cause: `unbind` needs a size that is a constant
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.aten.slice.Tensor(x, 0, None, 2).unbind()
        return a[1]


def get_inputs():
    return [torch.ones(2)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(3)]


if __name__ == "__main__":
    # target: tvm,decompose=off
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
    mod = from_exported_program(exported, run_ep_decomposition=False)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
    compiled(*get_other_inputs())
