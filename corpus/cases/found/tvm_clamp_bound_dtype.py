"""tvm 0.27.0.post1: cosine_similarity (float16) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.maximum(lv5, lv11) uses ..."""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.cosine_similarity(x, y)


def get_inputs():
    return [torch.ones(1, 1, 1, 1, dtype=torch.float16), torch.ones(1, dtype=torch.float16)]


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
