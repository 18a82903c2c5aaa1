"""tvm 0.27.0.post1: add (dynamic size) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.add(y, s77) uses datatype T.float...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._binary_op
Cause: A dynamic size used as a value is not cast to the tensor's dtype
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return y + x.shape[0]


def get_inputs():
    return [torch.ones(2), torch.ones(1)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC}, None)


def get_other_inputs():
    return [torch.ones(3), torch.ones(1)]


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
