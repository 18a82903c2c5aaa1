"""tvm 0.27.0.post1: where (float32, mixed dtypes) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.where(mask, x, y) uses...

Project: tvm
Kind: bug
Blame: BaseFXGraphImporter._where
Cause: `where`, like `fmod`, `cat` and `clamp`, does not promote operands of different dtypes
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, mask, x, y):
        return torch.where(mask, x, y)


def get_inputs():
    return [torch.ones(1, dtype=torch.bool), torch.ones(1), torch.ones(1, dtype=torch.float16)]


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
