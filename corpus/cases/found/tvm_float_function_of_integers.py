"""tvm 0.27.0.post1: tanh (int64) crashes in import: TypeError: ir.Op(relax.tanh) requires the input tensor to have float dtype. However, the given input dtype is T.int64

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._unary_op
Cause: Float functions do not cast integer or bool inputs
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()


def get_inputs():
    return [torch.ones(1, dtype=torch.int64)]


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
