"""tvm 0.27.0.post1: clamp_min (int64, scalar) crashes in build: RuntimeError: Cannot convert infinity to BigInt

Project: tvm
Kind: bug
Cause: The missing bound of `clamp` is infinity, also for integers
Seen: 0.27.0.post1
Ordinary: yes
Blame: BaseFXGraphImporter._clamp
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.clamp_min(1)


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
