"""tvm 0.27.0.post1: clamp (min) crashes in import: ValueError: broadcast_to expects the input tensor shape is broadcastable to the target shape. The target shape at dim 0 is T.i...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._clamp
Cause: The input of `clamp` is not broadcast to a larger bound
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x.clamp(min=y)


def get_inputs():
    return [torch.ones(1), torch.ones(2)]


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
