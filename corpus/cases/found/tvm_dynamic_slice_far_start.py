"""tvm 0.27.0.post1: slice + sum (dynamic size, huge argument) crashes in run: InternalError: std::bad_alloc

Project: tvm
Kind: bug
Blame: relax.strided_slice
Cause: A start of -2**31 on a dynamic dim ends in a failed allocation
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x[-2147483648:].sum(0)


def get_inputs():
    return [torch.ones(2, 2)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(3, 3)]


if __name__ == "__main__":
    # target: tvm
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
    mod = from_exported_program(exported)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
    compiled(*get_other_inputs())
